#include "place/leaf_bound.hpp"

#include <algorithm>

namespace accelplan {

bool LeafBound::build(const Vacancy &vacancy, std::span<const int32_t> domains, int32_t count, int32_t need) {
  constexpr int64_t kMostSteps = 4'000'000, kMostCells = 16'384;
  count_ = count;
  need_ = need;
  width_ = 1;
  for (const int32_t domain : domains.first(count)) width_ += static_cast<int32_t>(vacancy.children(domain).size());
  width_ = std::min(width_, need + 1);
  const int64_t cells = int64_t{count + 1} * width_;
  if (cells > kMostCells) return false;
  most_of_all_.assign(cells, 0);
  best_supplies_.assign(cells, 0);
  fewest_leaves_ = width_;

  int64_t steps = 0;
  for (size_t index = domains.size(); index-- > 0;) {
    int32_t leaves = 0, supply = 0;
    const int64_t steps_before = steps;
    for (const int32_t leaf : vacancy.children(domains[index])) {
      if (vacancy.units(leaf) == 0 || ++leaves == width_) break;
      supply += vacancy.units(leaf);
      if (!is_among_best(leaves, supply)) continue;
      if (steps == steps_before) before_ = most_of_all_;
      steps += cells;
      if (steps > kMostSteps) return false;
      add(leaves, supply);
    }
    const int32_t fewest_before = fewest_leaves_;
    while (most_of_all_[count * width_ + fewest_leaves_ - 1] >= need) --fewest_leaves_;
    if (fewest_leaves_ == fewest_before) continue;
    fullest_ = domains.subspan(index);
    most_ = most_of_all_;
  }
  return true;
}

// If `count_` other domains supply as much from as many leaves, one of them is always left to take this one's place.
bool LeafBound::is_among_best(int32_t leaves, int32_t supply) {
  const auto best = std::span(best_supplies_).subspan(static_cast<size_t>(leaves) * count_, count_);
  if (supply <= best.front()) return false;
  best.front() = supply;
  std::rotate(best.begin(), best.begin() + 1, std::lower_bound(best.begin() + 1, best.end(), supply));
  return true;
}

// before_ is the table without this domain, so that no choice uses it twice.
void LeafBound::add(int32_t leaves, int32_t supply) {
  const int32_t width = width_;
  for (int32_t row = width; row <= count_ * width; row += width) {
    for (int32_t cell = row + leaves; cell < row + width; ++cell) {
      most_of_all_[cell] = std::max(most_of_all_[cell], before_[cell - width - leaves] + supply);
    }
  }
}

bool LeafBound::can_use(const Vacancy &vacancy, int32_t domain) const {
  int32_t leaves = 0, supply = 0;
  for (const int32_t leaf : vacancy.children(domain)) {
    supply += vacancy.units(leaf);
    if (can_complete(1, ++leaves, supply)) return true;
  }
  return false;
}

}  // namespace accelplan
