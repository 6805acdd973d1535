#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "topology/topology.hpp"

namespace accelplan {

// A device that can take work now. On a card in MIG mode the bytes are those of one slice.
struct FreeDevice {
  int64_t id = 0;
  std::optional<int32_t> slice;  // its index among the card's
  std::optional<int64_t> total_bytes;
  int64_t used_bytes = 0;  // by other processes, and by claims on a shared device
};

// By ascending id. Leaves out allocated devices, and machines that are cordoned or drained.
std::vector<FreeDevice> free_devices(const Topology &topology);

}  // namespace accelplan
