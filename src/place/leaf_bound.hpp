#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "place/vacancy.hpp"

namespace accelplan {

// For a job that takes a known number of domains, such as blocks, whose children are leaves, such as racks: the most
// that so many domains can supply from so many leaves. It gives the fewest leaves that will do, and tells which parts
// of a choice cannot be completed with that few.
class LeafBound {
 public:
  // `domains` have the most units first, and the first `count` are the fewest that hold `need`. False when the table
  // would take too long to fill.
  bool build(const Vacancy &vacancy, std::span<const int32_t> domains, int32_t count, int32_t need);

  // The shortest tail of the domains that holds the job in the fewest leaves. The bound is of these until widen().
  std::span<const int32_t> fullest() const { return fullest_; }
  void widen() { most_.swap(most_of_all_); }

  bool can_complete(int32_t domains, int32_t leaves, int32_t supply) const {
    return domains <= count_ && leaves <= fewest_leaves_ &&
           supply + most_[(count_ - domains) * width_ + fewest_leaves_ - leaves] >= need_;
  }
  // What each domain of a choice must supply.
  int32_t least_supply() const { return need_ - most_[(count_ - 1) * width_ + fewest_leaves_ - 1]; }
  bool can_use(const Vacancy &vacancy, int32_t domain) const;

 private:
  bool is_among_best(int32_t leaves, int32_t supply);
  void add(int32_t leaves, int32_t supply);

  int32_t count_ = 0, need_ = 0, width_ = 0, fewest_leaves_ = 0;
  std::span<const int32_t> fullest_;
  std::vector<int32_t> most_, most_of_all_, before_;  // by domains, then by leaves
  std::vector<int32_t> best_supplies_;                // by leaves, the `count_` highest of one domain, ascending
};

}  // namespace accelplan
