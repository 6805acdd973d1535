#pragma once

#include <numeric>
#include <random>
#include <vector>

#include "place/placement.hpp"
#include "topology/view.hpp"

// Small topologies to place on.
namespace accelplan::samples {

using Ids = std::vector<int64_t>;
using Hardware = std::shared_ptr<const Topology>;

inline Hardware named(std::string_view name) { return Topology::from_name(Catalog::built_in(), name); }

template <typename LinkOf>
MachineView wired_machine(int32_t devices, const LinkOf &link_of) {
  MachineView machine{.devices = std::vector<DeviceView>(devices)};
  for (int32_t a = 0; a < devices; ++a) {
    for (int32_t b = a + 1; b < devices; ++b) machine.links.push_back({a, b, link_of(a, b)});
  }
  return machine;
}

inline Hardware built(std::vector<MachineView> machines) {
  return build_topology(Catalog::built_in(), {.machines = std::move(machines)});
}

template <typename LinkOf>
Hardware wired(int32_t devices, const LinkOf &link_of) {
  return built({wired_machine(devices, link_of)});
}

// For each block, the number of machines in each of its racks.
inline Hardware racked(const std::vector<std::vector<int>> &blocks, int32_t devices = 1) {
  std::vector<MachineView> machines;
  for (size_t block = 0; block < blocks.size(); ++block) {
    for (size_t rack = 0; rack < blocks[block].size(); ++rack) {
      machines.insert(
          machines.end(), blocks[block][rack],
          {.path = {format("b{}", block), format("r{}", rack)}, .devices = std::vector<DeviceView>(devices)});
    }
  }
  return built(std::move(machines));
}

inline Ids ids_below(int64_t count) {
  Ids ids(count);
  std::iota(ids.begin(), ids.end(), 0);
  return ids;
}

inline Ids ids_in(uint64_t mask) {
  Ids ids = ids_below(64);
  std::erase_if(ids, [&](int64_t id) { return ((mask >> id) & 1) == 0; });
  return ids;
}

inline Ids sorted(Ids ids) {
  std::sort(ids.begin(), ids.end());
  return ids;
}

struct Answer : Placement {
  Ids ring;
};

inline Answer answer(const Topology &topology, const Ids &free, const PlaceRequest &request) {
  Ids ring(std::min(request.count, std::ssize(free)));
  const Placement placement = place_among(topology, free, request, ring);
  return {placement, placement.placed ? ring : Ids()};
}

}  // namespace accelplan::samples
