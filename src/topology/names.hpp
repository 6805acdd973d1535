#pragma once

#include <string_view>

#include "topology/view.hpp"

namespace accelplan {

// What a name such as "4xp5.48xlarge", "H100:8", "RTX_4090+RTX_3090" or "A100_SXM/1g.10gb" says. Its links are assumed.
View view_of_name(const Catalog &catalog, std::string_view name);

}  // namespace accelplan
