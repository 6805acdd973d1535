#pragma once

#include "place/best_set.hpp"

namespace accelplan {

// As best_set(), for a machine that is too large to tabulate and has enough free devices. It stops after a fixed number
// of steps, so the same question always gets the same answer, and then does not call the result optimal.
SetMerit search_best_set(const LinkTables &tables, const DeviceSet &free, const DeviceSet &required,
                         std::span<int64_t> ring);

}  // namespace accelplan
