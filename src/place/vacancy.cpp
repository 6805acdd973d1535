#include "place/vacancy.hpp"

#include <algorithm>
#include <numeric>

namespace accelplan {

Vacancy::Vacancy(const NetworkTree &tree, std::vector<int32_t> free_devices, int32_t per_machine)
    : tree_(&tree), per_machine_(per_machine), free_devices_(std::move(free_devices)), units_(tree.size()) {
  for (int64_t machine = 0; machine < std::ssize(free_devices_); ++machine) {
    units_[tree.node_of(machine)] = units_of(free_devices_[machine]);
  }
  for (int32_t node = tree.size() - 1; node > 0; --node) units_[tree.parent(node)] += units_[node];
  order_.resize(tree.size() - (per_machine_ > 0 ? free_devices_.size() : 0));
  std::iota(order_.begin(), order_.end(), 0);
  for (int32_t first = 1; first < std::ssize(order_);) {
    const int32_t end = tree.end_of_children(tree.parent(first));
    std::sort(order_.begin() + first, order_.begin() + end, most_units_first());
    first = end;
  }
}

void Vacancy::set_free_devices(int64_t machine, int32_t count) {
  const int32_t change = units_of(count) - units_of(free_devices_[machine]);
  free_devices_[machine] = count;
  if (change == 0) return;
  for (int32_t node = tree_->node_of(machine); node >= 0; node = tree_->parent(node)) change_units(node, change);
}

void Vacancy::change_units(int32_t node, int32_t change) {
  if (node == 0 || node >= std::ssize(order_)) {
    units_[node] += change;
    return;
  }
  const auto first = order_.begin() + tree_->first_child(tree_->parent(node));
  const auto end = order_.begin() + tree_->end_of_children(tree_->parent(node));
  const auto place = std::lower_bound(first, end, node, most_units_first());
  units_[node] += change;
  if (change > 0) {
    std::rotate(std::lower_bound(first, place, node, most_units_first()), place, place + 1);
  } else {
    std::rotate(place, place + 1, std::lower_bound(place + 1, end, node, most_units_first()));
  }
}

}  // namespace accelplan
