#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <tuple>

#include "place/device_set.hpp"
#include "place/link_tables.hpp"

// Choosing among the devices of one machine. Nothing here allocates.
namespace accelplan {

struct SetMerit {
  int64_t bottleneck = 0;  // the ranking speed of its best ring's slowest link; 0 for one device
  int64_t inside = 0;      // its pair score
  int64_t loss = 0;        // the pair score that the free devices lose with it
  bool optimal = true;

  // Greater is better.
  std::tuple<int64_t, int64_t, int64_t> key() const { return {bottleneck, inside, -loss}; }
};

// Fills `ring` with the best `ring.size()` free devices that include the required ones, in ring order.
std::optional<SetMerit> best_set(const LinkTables &tables, const DeviceSet &free, const DeviceSet &required,
                                 std::span<int64_t> ring);

// Fills `ring` with all of `set` in its best order, whether or not the machine's rule allows that set.
SetMerit best_ring(const LinkTables &tables, const DeviceSet &set, std::span<int64_t> ring);

// Whether the machine's rule allows some set of this many free devices.
bool has_legal_set(const LinkTables &tables, const DeviceSet &free, int32_t count);

}  // namespace accelplan
