#pragma once

#include <map>
#include <string_view>
#include <vector>

#include "catalog/catalog.hpp"
#include "topology/budget.hpp"
#include "topology/view.hpp"

namespace accelplan {

// What Kubernetes says of a node, in whichever form it was printed.
struct KubernetesNode {
  using Table = std::map<std::string_view, std::string_view>;
  struct Taint {
    std::string_view key, effect;
  };
  using Requests = std::map<std::string_view, int64_t>;
  struct Pod {
    Tenant tenant;
    Requests requested;
  };

  std::string_view name;
  Location where;
  Table labels, annotations, capacity, allocatable;
  std::vector<Taint> taints;
  Requests requested;                         // by all its pods
  std::vector<Pod> pods;                      // where the source lists them
  std::vector<std::string_view> held_shares;  // its pods' annotations that name cards
  std::vector<DeviceView> published;          // by its ResourceSlices
  bool schedulable = true;
};

void add_kubernetes_node(const Catalog &catalog, const KubernetesNode &node, ExpansionBudget &budget, View &view);

}  // namespace accelplan
