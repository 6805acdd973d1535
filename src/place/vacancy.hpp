#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "place/network_tree.hpp"

namespace accelplan {

// How much is free under each node of the network tree, kept up to date as machines change. The unit is a machine
// that has `per_machine` free devices or, when that is 0, a device.
class Vacancy {
 public:
  // `free_devices` has a count for each machine.
  Vacancy(const NetworkTree &tree, std::vector<int32_t> free_devices, int32_t per_machine);

  void set_free_devices(int64_t machine, int32_t count);

  const NetworkTree &tree() const { return *tree_; }
  int32_t per_machine() const { return per_machine_; }
  int32_t free_devices(int64_t machine) const { return free_devices_[machine]; }
  int32_t units(int32_t node) const { return units_[node]; }
  // The level whose nodes a job fills: the machines when counting devices, and otherwise the domains above them.
  int32_t leaf_level() const { return tree_->machine_level() - (per_machine_ > 0 ? 1 : 0); }
  // Of a node above the leaf level, the one with the most units first.
  std::span<const int32_t> children(int32_t node) const {
    return std::span(order_).subspan(tree_->first_child(node), tree_->end_of_children(node) - tree_->first_child(node));
  }

 private:
  int32_t units_of(int32_t free_devices) const {
    return per_machine_ == 0 ? free_devices : static_cast<int32_t>(free_devices >= per_machine_);
  }
  auto most_units_first() const {
    return [this](int32_t a, int32_t b) { return units_[a] != units_[b] ? units_[a] > units_[b] : a < b; };
  }
  void change_units(int32_t node, int32_t change);

  const NetworkTree *tree_;
  int32_t per_machine_;
  std::vector<int32_t> free_devices_, units_;
  std::vector<int32_t> order_;  // of the nodes down to the leaf level
};

}  // namespace accelplan
