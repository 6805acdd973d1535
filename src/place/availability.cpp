#include "place/availability.hpp"

#include <algorithm>

#include "base/units.hpp"

namespace accelplan {

FreeDevice free_slice(const Topology &topology, int64_t device, int32_t slice) {
  return {device, slice, topology.device(device).slices[slice].usable_bytes,
          topology.slice_used_bytes(device, slice).value_or(0)};
}

FreeDevice free_part(const Topology &topology, int64_t device, std::optional<int32_t> slice) {
  if (slice) return free_slice(topology, device, *slice);
  return {device, slice, topology.device(device).usable_bytes, topology.used_bytes(device).value_or(0)};
}

FreeDevice emptiest_slice(const Topology &topology, int64_t device) {
  FreeDevice emptiest = free_slice(topology, device, 0);
  for (int32_t slice = 1; slice < std::ssize(topology.device(device).slices); ++slice) {
    if (const FreeDevice other = free_slice(topology, device, slice); other.room() > emptiest.room()) emptiest = other;
  }
  return emptiest;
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
      if (devices[local].slices.empty()) {
        entry.total_bytes = devices[local].usable_bytes;
        if (!machine.used_bytes.empty()) entry.used_bytes = machine.used_bytes[local].value_or(0);
      } else {
        entry = emptiest_slice(topology, entry.id);
      }
    }
  }
  return free;
}

int64_t load_among(std::span<const FreeDevice> free, int64_t device) {
  const auto found = std::ranges::lower_bound(free, device, {}, &FreeDevice::id);
  return found != free.end() && found->id == device ? found->used_bytes / kGiB : INT64_MAX;
}

}  // namespace accelplan
