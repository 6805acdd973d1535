#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "topology/topology.hpp"

namespace accelplan {

// A device that can take work now. On a card in MIG mode the bytes are those of one slice.
struct FreeDevice {
  int64_t id = 0;
  std::optional<int32_t> slice;  // its index among the card's
  std::optional<int64_t> total_bytes;
  int64_t used_bytes = 0;  // by other processes, and by claims on a shared device

  // Negative when unknown, which is never enough.
  int64_t room() const { return total_bytes ? *total_bytes - used_bytes : -1; }
};

// One slice of a card in MIG mode, with what is in use on it.
FreeDevice free_slice(const Topology &topology, int64_t device, int32_t slice);

// A whole card, or one slice of it.
FreeDevice free_part(const Topology &topology, int64_t device, std::optional<int32_t> slice);

// The slice with the most memory free, of a card in MIG mode.
FreeDevice emptiest_slice(const Topology &topology, int64_t device);

// By ascending id, and with its emptiest slice for a card in MIG mode.
std::vector<FreeDevice> free_devices(const Topology &topology);

// The whole GiB in use on a device, so that a display's few MiB do not count; the most for one that is not in `free`.
int64_t load_among(std::span<const FreeDevice> free, int64_t device);

}  // namespace accelplan
