#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "topology/topology.hpp"

namespace accelplan {

// Puts a mesh on the best of `candidates` (ascending ids), and returns a device for each rank; nothing when it cannot.
//
// `axes` are the mesh's sizes from the one that varies fastest, which has the most traffic and gets the fastest
// links: each of its groups is in ring order. Every machine used holds the same number of consecutive ranks.
//
// In order of importance: a group of the first axis stays inside a machine, and then inside an island of NVLink or its
// like; the fewest machines; the fastest groups; the network tree's objective. A machine's devices are a set that its
// runtime accepts.
std::vector<int64_t> place_mesh(const Topology &topology, std::span<const int64_t> candidates,
                                std::span<const int64_t> axes, int64_t most_machines = INT64_MAX);

// The first ranks of such a placement, where the candidates are the same devices of so many `machines` that are alike.
// It has whole runs of `period` ranks, and enough that the rest only repeat their pattern, so its cost does not grow
// with the machines. Empty just when place_mesh() is.
std::vector<int64_t> sample_mesh(const Topology &topology, std::span<const int64_t> candidates, int64_t machines,
                                 std::span<const int64_t> axes, int64_t period, int64_t most_machines = INT64_MAX);

// The slowest link of the ring through these devices in this order, of type `net` when it leaves a machine.
Link slowest_link(const Topology &topology, std::span<const int64_t> ring);

}  // namespace accelplan
