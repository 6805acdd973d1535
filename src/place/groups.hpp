#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "place/best_set.hpp"

namespace accelplan {

// Fills `ranks` with free devices of one machine, in consecutive groups of `group_size`, each in ring order, so that
// the slowest group is as fast as it can be made. The merit has that group's bottleneck.
std::optional<SetMerit> best_groups(const LinkTables &tables, const DeviceSet &free, int32_t group_size,
                                    std::span<int64_t> ranks);

}  // namespace accelplan
