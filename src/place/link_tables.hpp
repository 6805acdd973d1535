#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "topology/layout.hpp"

namespace accelplan {

// Which sets of devices a runtime accepts.
struct SetRule {
  bool consecutive = false;
  uint32_t aligned_sizes = 0;  // when not 0: only these sizes (bit n for n devices), starting at a multiple of the size
};

// What placing needs to know about one layout, worked out once. A level is a link's rank among the layout's distinct
// speeds, from 0 for the slowest.
class LinkTables {
 public:
  // Up to here, every subset is tabulated.
  static constexpr int32_t kMostTabulated = 16;

  struct RankedSet {
    uint32_t merit;  // the level of its best ring, then its pair score
    uint16_t mask;
  };

  explicit LinkTables(const Layout &layout);
  static const LinkTables &of(const Layout &layout) { return layout.tables().get(layout); }

  int32_t size() const { return size_; }
  // Every pair has the same speed and score, as behind an NVSwitch, so there is nothing to search.
  bool is_uniform() const { return kinds_.size() == 1; }
  bool is_tabulated() const { return !subset_scores_.empty(); }
  bool has_slices() const { return has_slices_; }
  const SetRule &rule() const { return rule_; }

  int32_t level_count() const { return static_cast<int32_t>(speeds_.size()); }
  int64_t speed_of(int32_t level) const { return speeds_[level]; }
  int32_t level(int32_t a, int32_t b) const { return kind(a, b).level; }
  int32_t score(int32_t a, int32_t b) const { return kind(a, b).score; }

  // When tabulated.
  int32_t subset_score(uint32_t mask) const { return subset_scores_[mask]; }
  int32_t ring_level(uint32_t mask) const { return ring_levels_[mask]; }
  void write_ring(uint32_t mask, std::span<int64_t> ring) const;
  // The sets of this size, best first, and then by lowest ids. Empty under a rule, which allows few enough to try.
  std::span<const RankedSet> ranked_sets(int32_t count) const { return ranked_sets_[count]; }

  // When neither uniform nor tabulated: the first of the devices that have exactly this one's links.
  int32_t twin_class(int32_t device) const { return twin_classes_[device]; }

 private:
  struct Kind {
    int32_t level = 0, score = 0;
  };

  const Kind &kind(int32_t a, int32_t b) const { return is_uniform() ? kinds_[0] : kinds_[pairs_[a * size_ + b]]; }
  void classify_links(const Layout &layout);
  void tabulate_scores();
  void tabulate_rings();
  void rank_sets();
  void find_twins();

  int32_t size_;
  bool has_slices_;
  SetRule rule_;
  std::vector<int64_t> speeds_;
  std::vector<Kind> kinds_;
  std::vector<uint32_t> pairs_;  // an index into kinds_ for each ordered pair

  std::vector<int32_t> subset_scores_;
  std::vector<uint8_t> ring_levels_;
  // For each level above 0, and each device: those that it reaches at that level or better.
  std::vector<uint16_t> neighbours_;
  // For each level above 0, and each subset: where a path from its first device through all the others can end.
  std::vector<uint16_t> path_ends_;
  std::vector<std::vector<RankedSet>> ranked_sets_;
  std::vector<int32_t> twin_classes_;
};

}  // namespace accelplan
