#include "place/link_tables.hpp"

#include <algorithm>
#include <array>
#include <bit>

#include "topology/link_speed.hpp"

namespace accelplan {
namespace {

// From the Neuron scheduler's documentation. Any other Neuron machine takes any run of consecutive chips.
struct AlignedRule {
  std::string_view accelerator;
  int32_t devices;
  uint32_t sizes;
};
constexpr auto kAlignedRules = std::to_array<AlignedRule>({
    {"Trainium", 16, 1U << 1 | 1U << 4 | 1U << 8 | 1U << 16},
});

SetRule rule_of(const Layout &layout) {
  if (layout.devices().empty()) return {};
  const Accelerator *card = layout.devices().front().accelerator;
  for (const AlignedRule &rule : kAlignedRules) {
    if (card != nullptr && card->id == rule.accelerator && std::ssize(layout.devices()) == rule.devices) {
      return {true, rule.sizes};
    }
  }
  const auto is_neuron = [](const DeviceLink &pair) { return pair.link.type == LinkType::neuron; };
  return {(card != nullptr && card->link_type.starts_with("neuronlink")) ||
          std::ranges::any_of(layout.links(), is_neuron)};
}

}  // namespace

LinkTables::LinkTables(const Layout &layout)
    : size_(static_cast<int32_t>(layout.devices().size())),
      has_slices_(std::ranges::any_of(layout.devices(), [](const Device &device) { return !device.slices.empty(); })),
      rule_(rule_of(layout)) {
  classify_links(layout);
  if (is_uniform()) return;
  if (size_ > kMostTabulated) {
    find_twins();
    return;
  }
  tabulate_scores();
  tabulate_rings();
  ranked_sets_.resize(size_ + 1);
  if (!rule_.consecutive) rank_sets();
}

void LinkTables::classify_links(const Layout &layout) {
  const auto key_of = [](const Link &link) { return std::pair(ranking_speed(link), pair_score(link)); };
  std::vector<std::pair<int64_t, int32_t>> keys;
  if (size_ < 2 || std::ssize(layout.links()) < size_ * (size_ - 1) / 2) keys.push_back(key_of({}));
  for (const DeviceLink &pair : layout.links()) {
    if (keys.empty() || keys.back() != key_of(pair.link)) keys.push_back(key_of(pair.link));
  }
  std::ranges::sort(keys);
  keys.erase(std::unique(keys.begin(), keys.end()), keys.end());
  for (const auto &[speed, score] : keys) {
    if (speeds_.empty() || speeds_.back() != speed) speeds_.push_back(speed);
    kinds_.push_back({level_count() - 1, score});
  }
  if (is_uniform()) return;

  const auto kind_of = [&](const Link &link) {
    return static_cast<uint32_t>(std::ranges::lower_bound(keys, key_of(link)) - keys.begin());
  };
  pairs_.assign(static_cast<size_t>(size_) * size_, kind_of({}));
  for (const auto &[a, b, link] : layout.links()) pairs_[a * size_ + b] = pairs_[b * size_ + a] = kind_of(link);
}

void LinkTables::tabulate_scores() {
  subset_scores_.resize(size_t{1} << size_);
  for (uint32_t mask = 1; mask < subset_scores_.size(); ++mask) {
    const uint32_t without_first = mask & (mask - 1), without_two = without_first & (without_first - 1);
    if (without_first == 0) continue;
    const uint32_t without_second = without_two | (mask ^ without_first);
    subset_scores_[mask] = subset_scores_[without_first] + subset_scores_[without_second] -
                           subset_scores_[without_two] + score(std::countr_zero(mask), std::countr_zero(without_first));
  }
}

void LinkTables::tabulate_rings() {
  const size_t subsets = size_t{1} << size_;
  ring_levels_.resize(subsets);
  neighbours_.resize(static_cast<size_t>(level_count() - 1) * size_);
  path_ends_.resize((level_count() - 1) * subsets);
  for (int32_t least = 1; least < level_count(); ++least) {
    uint16_t *const neighbours = &neighbours_[static_cast<size_t>(least - 1) * size_];
    uint16_t *const ends = &path_ends_[(least - 1) * subsets];
    for (int32_t a = 0; a < size_; ++a) {
      ends[1U << a] = 1U << a;
      for (int32_t b = 0; b < size_; ++b) neighbours[a] |= a != b && level(a, b) >= least ? 1U << b : 0;
    }
    for (uint32_t mask = 1; mask < subsets; ++mask) {
      if (ends[mask] == 0) continue;
      const int32_t first = std::countr_zero(mask);
      if ((ends[mask] & neighbours[first]) != 0) ring_levels_[mask] = least;
      uint32_t next = 0;
      for (uint32_t rest = ends[mask]; rest != 0; rest &= rest - 1) next |= neighbours[std::countr_zero(rest)];
      for (next &= ~mask & (~0U << first); next != 0; next &= next - 1) ends[mask | (next & -next)] |= next & -next;
    }
  }
}

void LinkTables::rank_sets() {
  // Counting down with the bits reversed visits the sets of each size by lowest ids first.
  for (uint32_t mask = (1U << size_) - 1; mask != 0;) {
    const uint32_t merit = static_cast<uint32_t>(ring_level(mask)) << 24 | subset_score(mask);
    ranked_sets_[std::popcount(mask)].push_back({merit, static_cast<uint16_t>(mask)});
    const uint32_t highest = std::bit_floor(mask);
    mask = (mask ^ highest) | (((1U << size_) - 1) & ~(2 * highest - 1));
  }
  for (auto &sets : ranked_sets_) std::ranges::stable_sort(sets, std::greater(), &RankedSet::merit);
}

void LinkTables::write_ring(uint32_t mask, std::span<int64_t> ring) const {
  const int32_t least = ring_level(mask);
  int32_t device = std::countr_zero(mask);
  ring[0] = device;
  // Walks back from the end of a path, each time to the lowest device where the rest of it can end.
  for (size_t position = 1; position < ring.size(); ++position) {
    uint32_t next = mask & (mask - 1);
    if (least > 0) next = path_ends_[((least - 1) << size_) + mask] & neighbours_[(least - 1) * size_ + device];
    ring[position] = device = std::countr_zero(next);
    mask ^= 1U << device;
  }
}

void LinkTables::find_twins() {
  constexpr size_t kClassesTried = 64;  // keeps the work near linear in the number of pairs
  const auto are_twins = [&](int32_t a, int32_t b) {
    for (int32_t other = 0; other < size_; ++other) {
      if (other != a && other != b && pairs_[a * size_ + other] != pairs_[b * size_ + other]) return false;
    }
    return true;
  };
  std::vector<int32_t> firsts;
  for (int32_t device = 0; device < size_; ++device) {
    const auto recent = std::span(firsts).last(std::min(firsts.size(), kClassesTried));
    const auto twin = std::ranges::find_if(recent, [&](int32_t first) { return are_twins(first, device); });
    twin_classes_.push_back(twin != recent.end() ? *twin : device);
    if (twin_classes_.back() == device) firsts.push_back(device);
  }
}

}  // namespace accelplan
