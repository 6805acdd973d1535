#include "place/network_tree.hpp"

#include <algorithm>
#include <numeric>
#include <unordered_map>

namespace accelplan {
namespace {

using DomainKey = std::pair<int32_t, std::string_view>;  // its parent, and its name

struct DomainKeyHash {
  size_t operator()(const DomainKey &key) const { return std::hash<std::string_view>()(key.second) * 31 + key.first; }
};

struct Tier {
  std::vector<int32_t> parents;  // of each domain
  std::vector<int32_t> domains;  // of each machine
};

// Machines whose paths end above this tier share one unnamed domain. One with no path at all is near to nothing.
Tier divide_at(std::span<const Machine> machines, const std::vector<int32_t> &nodes, size_t depth) {
  Tier tier;
  tier.domains.reserve(machines.size());
  std::unordered_map<DomainKey, int32_t, DomainKeyHash> known;
  DomainKey last_key{-1, {}};
  int32_t domain = 0;
  for (size_t index = 0; index < machines.size(); ++index) {
    const auto &path = machines[index].path;
    const DomainKey key{nodes[index], depth < path.size() ? std::string_view(path[depth]) : ""};
    const auto unused = static_cast<int32_t>(tier.parents.size());
    if (path.empty()) {
      domain = unused;
      last_key.first = -1;
    } else if (key != last_key) {
      domain = known.try_emplace(key, unused).first->second;
      last_key = key;
    }
    if (domain == unused) tier.parents.push_back(key.first);
    tier.domains.push_back(domain);
  }
  return tier;
}

}  // namespace

NetworkTree::NetworkTree(const Topology &topology) {
  const auto machines = topology.machines();
  size_t deepest = 0;
  for (const Machine &machine : machines) deepest = std::max(deepest, machine.path.size());

  std::vector<int32_t> nodes(machines.size(), 0);
  for (size_t depth = 0, width = 1; depth < deepest && is_complete_; ++depth) {
    const Tier tier = divide_at(machines, nodes, depth);
    if (tier.parents.size() == width) continue;
    is_complete_ = machine_level_ < kMostTiers;
    if (!is_complete_) break;
    width = tier.parents.size();
    const std::vector<int32_t> added = add_level(tier.parents);
    for (size_t index = 0; index < nodes.size(); ++index) nodes[index] = added[tier.domains[index]];
  }
  const int32_t domain_count = size();
  machine_nodes_ = add_level(nodes);
  machines_.resize(machines.size());
  for (int32_t index = 0; index < std::ssize(machines); ++index)
    machines_[machine_nodes_[index] - domain_count] = index;

  first_children_.assign(domain_count + 1, 0);
  first_children_[0] = 1;
  for (int32_t node = 1; node < size(); ++node) ++first_children_[parents_[node] + 1];
  std::partial_sum(first_children_.begin(), first_children_.end(), first_children_.begin());
}

std::vector<int32_t> NetworkTree::add_level(const std::vector<int32_t> &parents) {
  std::vector<int32_t> next(size() + 1, 0);
  next[0] = size();
  for (const int32_t parent : parents) ++next[parent + 1];
  std::partial_sum(next.begin(), next.end(), next.begin());
  parents_.resize(parents_.size() + parents.size());
  std::vector<int32_t> nodes;
  nodes.reserve(parents.size());
  for (const int32_t parent : parents) {
    nodes.push_back(next[parent]++);
    parents_[nodes.back()] = parent;
  }
  ++machine_level_;
  return nodes;
}

}  // namespace accelplan
