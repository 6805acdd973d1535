#pragma once

#include <memory>
#include <string_view>
#include <vector>

#include "topology/view.hpp"

namespace accelplan {

// The saved form or any tool's output, recognised by its content.
View view_of_bytes(const Catalog &catalog, std::string_view bytes, std::string_view source);

// Merges views of the same hardware, and builds it.
std::shared_ptr<const Topology> topology_of_views(std::shared_ptr<const Catalog> catalog, std::vector<View> views);

}  // namespace accelplan
