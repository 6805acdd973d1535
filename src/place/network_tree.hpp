#pragma once

#include <cstdint>
#include <vector>

#include "topology/topology.hpp"

namespace accelplan {

// The machines' paths as a tree: the root at level 0, a level for each tier of domains that divides the one above,
// and the machines last. Nodes are numbered level by level, and a node's children are consecutive.
class NetworkTree {
 public:
  // Tiers below these are not told apart.
  static constexpr int32_t kMostTiers = 5;

  explicit NetworkTree(const Topology &topology);
  static const NetworkTree &of(const Topology &topology) { return topology.network().get(topology); }

  int32_t size() const { return static_cast<int32_t>(parents_.size()); }
  int32_t machine_level() const { return machine_level_; }
  bool is_complete() const { return is_complete_; }

  // -1 for the root.
  int32_t parent(int32_t node) const { return parents_[node]; }
  // Of a domain.
  int32_t first_child(int32_t node) const { return first_children_[node]; }
  int32_t end_of_children(int32_t node) const { return first_children_[node + 1]; }

  int32_t node_of(int64_t machine) const { return machine_nodes_[machine]; }
  int32_t machine_at(int32_t node) const { return machines_[node - (size() - std::ssize(machines_))]; }

 private:
  // Appends a level, and returns the node given to each of `parents`.
  std::vector<int32_t> add_level(const std::vector<int32_t> &parents);

  int32_t machine_level_ = 0;
  bool is_complete_ = true;
  std::vector<int32_t> parents_ = {-1}, first_children_, machine_nodes_, machines_;
};

}  // namespace accelplan
