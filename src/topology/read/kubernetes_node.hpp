#pragma once

#include <map>
#include <string_view>

#include "catalog/catalog.hpp"
#include "topology/budget.hpp"
#include "topology/view.hpp"

namespace accelplan {

// What Kubernetes says of a node, in whichever form it was printed.
struct KubernetesNode {
  using Table = std::map<std::string_view, std::string_view>;

  std::string_view name;
  Location where;
  Table labels, capacity, allocatable;
  std::map<std::string_view, int64_t> requested;  // by its pods
  bool schedulable = true;
};

void add_kubernetes_node(const Catalog &catalog, const KubernetesNode &node, ExpansionBudget &budget, View &view);

}  // namespace accelplan
