#pragma once

#include <vector>

#include "topology/view.hpp"

namespace accelplan {

// One view from several of the same hardware, none of which may use `links_of`. Named machines merge by name. A view
// of one unnamed machine describes every machine that it does not contradict, and at least one. A contradiction is an
// error that names both sources.
View merge_views(std::vector<View> views);

}  // namespace accelplan
