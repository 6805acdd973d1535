#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "place/leaf_bound.hpp"
#include "place/vacancy.hpp"

namespace accelplan {

struct MachineShare {
  int32_t machine = 0, devices = 0;
};

// Chooses the machines for a job: the fewest domains of each tier, from the outermost in, and then the least left free
// in the leaves that it uses. Of equals it prefers fuller domains above those. It keeps its memory from one call to the
// next.
class MachineChooser {
 public:
  // Finds `need` units under the node `within`, which has that many. Returns whether the choice is proven the best.
  bool choose(const Vacancy &vacancy, int32_t need, int32_t within = 0);

  // Of the last choice, in the tree's order.
  std::span<const MachineShare> shares() const { return shares_; }

 private:
  // How many nodes of each level are used, then the units in the leaves, and in their parents. Costs add, and compare
  // in that order, so the cheapest way to supply each amount is built from the cheapest ways of its parts.
  using Cost = std::array<int32_t, NetworkTree::kMostTiers + 3>;
  static constexpr size_t kLeafUnits = NetworkTree::kMostTiers + 1, kParentUnits = kLeafUnits + 1;

  // A set of leaves: kNone, one leaf as ~node, or an index into unions_.
  using Leaves = int32_t;
  static constexpr Leaves kNone = INT32_MAX;

  struct Option {
    int32_t supply = 0;
    Leaves leaves = kNone;
    Cost cost{};
  };
  // Each supplies less, and costs less, than the one before.
  using Options = std::vector<Option>;

  int32_t find_smallest_domains(int32_t within);
  int32_t fewest_children(int32_t node) const;
  bool same_shape(int32_t a, int32_t b, int32_t level) const;
  Cost own_cost(int32_t node, int32_t level) const;
  bool find_best_leaves(int32_t level);
  bool search_domain(int32_t domain, int32_t level, int32_t count);
  bool list_bounded_options(int32_t node, int32_t level, std::span<const int32_t> children, int32_t count,
                            bool stops_when_filled);
  bool is_filled(const Options &options) const;
  bool list_options(int32_t node, int32_t level, int32_t least, int32_t exact_children);
  void add_child(int32_t level);
  void take_largest(int32_t node, int32_t level, int32_t need);
  void share_out();
  void take_machines(int32_t domain, int32_t count);

  const Vacancy *vacancy_ = nullptr;
  int32_t need_ = 0;
  int64_t steps_ = 0;
  std::array<Options, NetworkTree::kMostTiers + 2> options_;  // of the node being worked on at each level
  LeafBound bound_;
  Options merged_, merging_;
  std::vector<std::array<Leaves, 2>> unions_;
  std::vector<int32_t> domains_, pending_, leaves_;
  std::vector<MachineShare> shares_;
};

}  // namespace accelplan
