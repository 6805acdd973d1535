#include "place/availability.hpp"

#include <algorithm>

namespace accelplan {

bool is_available(const Topology &topology, int64_t device) {
  const int64_t index = topology.machine_of(device);
  const Machine &machine = topology.machines()[index];
  return machine.schedulable &&
         (machine.allocated.empty() || !machine.allocated[device - topology.first_device(index)]);
}

std::vector<FreeDevice> free_devices(const Topology &topology) {
  std::vector<FreeDevice> free;
  free.reserve(topology.device_count());
  for (int64_t index = 0; index < std::ssize(topology.machines()); ++index) {
    const Machine &machine = topology.machines()[index];
    if (!machine.schedulable) continue;
    const auto devices = topology.layout_of(index).devices();
    for (int64_t local = 0; local < std::ssize(devices); ++local) {
      if (!machine.allocated.empty() && machine.allocated[local]) continue;
      FreeDevice &entry = free.emplace_back();
      entry.id = topology.first_device(index) + local;
      const auto &slices = devices[local].slices;
      if (slices.empty()) {
        entry.total_bytes = devices[local].usable_bytes;
        if (!machine.used_bytes.empty()) entry.used_bytes = machine.used_bytes[local].value_or(0);
      } else {
        const auto largest = std::ranges::max_element(slices, {}, &Slice::usable_bytes);
        entry.slice = static_cast<int32_t>(largest - slices.begin());
        entry.total_bytes = largest->usable_bytes;
      }
    }
  }
  return free;
}

}  // namespace accelplan
