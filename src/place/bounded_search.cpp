#include "place/bounded_search.hpp"

#include "place/ring_search.hpp"

namespace accelplan {
namespace {

// First finds the highest level that has a ring, then the best set that has one at that level.
class SetSearch {
 public:
  SetSearch(const LinkTables &tables, const DeviceSet &free, const DeviceSet &required, int32_t count)
      : space_{tables}, count_(count) {
    int32_t spare = SearchSpace::kMost - required.count();
    free.for_each([&](int32_t device) {
      if (required.has(device) || spare-- > 0) add_device(device, required.has(device));
    });
    optimal_ = spare >= 0;
    stage_steps_ = 2'000'000 + int64_t{8} * space_.size * space_.size;
    for (int32_t a = 0; a < space_.size; ++a) {
      totals_[a] = gains_[a] = 0;
      for (int32_t b = 0; b < space_.size; ++b) {
        if (a == b) continue;
        totals_[a] += space_.score(a, b);
        least_score_ = std::min(least_score_, space_.score(a, b));
        most_score_ = std::max(most_score_, space_.score(a, b));
      }
    }
  }

  SetMerit run(std::span<int64_t> ring) {
    find_level();
    for (int32_t device = 0; device < space_.size; ++device) {
      if (required_[device]) toggle(device);
    }
    if (chosen_count_ < count_) {
      try_greedy_sets();
      try_every_set();
    }
    for (int32_t position = 0; position < count_; ++position) ring[position] = space_.devices[best_ring_[position]];
    std::ranges::rotate(ring, std::ranges::min_element(ring));
    return {count_ > 1 ? space_.tables.speed_of(level_) : 0, best_inside_, best_total_ - best_inside_, optimal_};
  }

 private:
  void add_device(int32_t device, bool is_required) {
    const LinkTables &tables = space_.tables;
    int32_t twin = space_.size - 1;
    while (twin >= 0 &&
           (tables.twin_class(space_.devices[twin]) != tables.twin_class(device) || required_[twin] != is_required)) {
      --twin;
    }
    space_.devices[space_.size] = static_cast<int16_t>(device);
    space_.earlier_twins[space_.size] = static_cast<int16_t>(twin);
    required_[space_.size++] = is_required;
  }

  bool has_ring(const SearchSpace::Set &allowed, const SearchSpace::Set &required, int32_t level, int64_t &steps) {
    if (level == 0) {
      int32_t length = 0, spare = count_ - static_cast<int32_t>(required.count());
      for (int32_t device = 0; device < space_.size; ++device) {
        if (required[device] || (allowed[device] && spare-- > 0)) ring_[length++] = static_cast<int16_t>(device);
      }
      return true;
    }
    const RingFound found = find_ring(space_, allowed, required, count_, level, steps, ring_);
    optimal_ &= found != RingFound::gave_up;
    return found == RingFound::yes;
  }

  void find_level() {
    const SearchSpace::Set all = ~SearchSpace::Set();
    has_ring(all, required_, 0, steps_);
    best_ring_ = ring_;
    for (int32_t too_high = count_ > 1 ? space_.tables.level_count() : 1; too_high - level_ > 1;) {
      const int32_t level = (level_ + too_high) / 2;
      steps_ = stage_steps_;
      const bool found = has_ring(all, required_, level, steps_);
      (found ? level_ : too_high) = level;
      if (found) best_ring_ = ring_;
    }
    for (int32_t position = 0; position < count_; ++position) toggle(best_ring_[position]);
    keep_chosen();
    for (int32_t position = 0; position < count_; ++position) toggle(best_ring_[position]);
  }

  void toggle(int32_t device) {
    const int32_t sign = chosen_[device] ? -1 : 1;
    chosen_.flip(device);
    chosen_count_ += sign;
    inside_ += sign * gains_[device];
    total_ += sign * totals_[device];
    for (int32_t other = 0; other < space_.size; ++other) {
      if (other != device) gains_[other] += sign * space_.score(device, other);
    }
    steps_ -= space_.size;
  }

  void keep_chosen() {
    best_ = chosen_;
    best_inside_ = inside_;
    best_total_ = total_;
  }

  bool chosen_is_better() const {
    if (inside_ != best_inside_) return inside_ > best_inside_;
    if (total_ != best_total_) return total_ < best_total_;
    int32_t device = 0;
    while (device < space_.size && chosen_[device] == best_[device]) ++device;
    return device < space_.size && chosen_[device];
  }

  void consider_chosen() {
    if (!chosen_is_better() || !has_ring(chosen_, chosen_, level_, steps_)) return;
    keep_chosen();
    best_ring_ = ring_;
  }

  // From each device in turn, adds the one that gains the most until the set is full.
  void try_greedy_sets() {
    steps_ = stage_steps_;
    for (int32_t start = 0; start < space_.size && steps_ > 0; ++start) {
      if (required_[start] || space_.earlier_twins[start] >= 0) continue;
      toggle(start);
      while (chosen_count_ < count_) {
        int32_t best = -1;
        for (int32_t device = 0; device < space_.size; ++device) {
          if (chosen_[device]) continue;
          if (best < 0 || std::pair(gains_[device], totals_[best]) > std::pair(gains_[best], totals_[device])) {
            best = device;
          }
        }
        toggle(best);
      }
      consider_chosen();
      for (int32_t device = 0; device < space_.size; ++device) {
        if (chosen_[device] && !required_[device]) toggle(device);
      }
    }
  }

  // Of interchangeable devices, the lowest are taken first.
  bool may_add(int32_t device) const {
    return !chosen_[device] && (space_.earlier_twins[device] < 0 || chosen_[space_.earlier_twins[device]]);
  }

  // Whether devices from `next` on could bring the chosen ones up to the best pair score so far.
  bool may_reach_best(int32_t next) {
    const int64_t places = count_ - chosen_count_;
    int64_t most = 0, available = 0;
    for (int32_t device = next; device < space_.size; ++device) {
      if (chosen_[device]) continue;
      const int64_t among_added =
          std::min((places - 1) * most_score_, totals_[device] - (space_.size - places) * least_score_);
      most = std::max(most, 2 * gains_[device] + among_added);
      ++available;
    }
    steps_ -= space_.size - next;
    return available >= places && 2 * inside_ + places * most >= 2 * best_inside_;
  }

  void try_every_set() {
    steps_ = 2 * stage_steps_;
    SearchSpace::List added;
    for (int32_t depth = 0, next = 0; steps_ > 0;) {
      while (next < space_.size && !may_add(next)) ++next;
      if (chosen_count_ == count_) {
        consider_chosen();
      } else if (may_reach_best(next)) {
        toggle(next);
        added[depth++] = static_cast<int16_t>(next++);
        continue;
      }
      if (depth == 0) return;
      toggle(added[--depth]);
      next = added[depth] + 1;
    }
    optimal_ = false;
  }

  SearchSpace space_;
  SearchSpace::Set required_, chosen_, best_;
  int32_t count_, chosen_count_ = 0, level_ = 0;
  int32_t least_score_ = INT32_MAX, most_score_ = 0;
  int64_t stage_steps_ = 0, steps_ = 0;
  bool optimal_ = true;

  // Each device's pair score with all the others, and with the chosen ones.
  std::array<int32_t, SearchSpace::kMost> totals_, gains_;
  // For sets of equal score inside, the lower total leaves the higher score behind.
  int64_t inside_ = 0, total_ = 0, best_inside_ = 0, best_total_ = 0;
  SearchSpace::List ring_, best_ring_;
};

}  // namespace

SetMerit search_best_set(const LinkTables &tables, const DeviceSet &free, const DeviceSet &required,
                         std::span<int64_t> ring) {
  const auto count = static_cast<int32_t>(ring.size());
  if (count <= SearchSpace::kMost) return SetSearch(tables, free, required, count).run(ring);
  int32_t filled = 0, spare = count - required.count();
  free.for_each([&](int32_t device) {
    if (required.has(device) || spare-- > 0) ring[filled++] = device;
  });
  return {.bottleneck = tables.speed_of(0), .optimal = false};
}

}  // namespace accelplan
