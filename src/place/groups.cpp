#include "place/groups.hpp"

#include <vector>

namespace accelplan {
namespace {

// Takes the best group of what is left, again and again; under a rule, the next run. Returns the lowest bottleneck.
int64_t take_groups_in_turn(const LinkTables &tables, DeviceSet left, int32_t group_size, std::span<int64_t> ranks) {
  int64_t slowest = INT64_MAX;
  for (size_t start = 0; start < ranks.size(); start += group_size) {
    const auto group = ranks.subspan(start, group_size);
    DeviceSet run(tables.size());
    if (tables.rule().consecutive) {
      int32_t spare = group_size;
      left.for_each([&](int32_t device) {
        if (spare-- > 0) run.add(device);
      });
    }
    const SetMerit merit =
        tables.rule().consecutive ? best_ring(tables, run, group) : *best_set(tables, left, run, group);
    slowest = std::min(slowest, merit.bottleneck);
    for (const int64_t device : group) left.remove(device);
  }
  return slowest;
}

// Looks for disjoint groups that are all faster than `bottleneck`. It recurses once for each, so at most eight deep.
bool pack_faster_groups(const LinkTables &tables, std::span<const LinkTables::RankedSet> sets, uint32_t free,
                        int64_t bottleneck, std::span<int64_t> ranks, int64_t &steps) {
  if (ranks.empty()) return true;
  for (size_t index = 0; index < sets.size() && --steps > 0; ++index) {
    const uint32_t mask = sets[index].mask;
    if (tables.speed_of(tables.ring_level(mask)) <= bottleneck) break;
    if ((mask & ~free) != 0) continue;
    const int32_t size = std::popcount(mask);
    if (pack_faster_groups(tables, sets.subspan(index + 1), free ^ mask, bottleneck, ranks.subspan(size), steps)) {
      tables.write_ring(mask, ranks.first(size));
      return true;
    }
  }
  return false;
}

int64_t slowest_group(const LinkTables &tables, int32_t group_size, std::span<const int64_t> ranks) {
  int32_t level = INT32_MAX;
  for (size_t rank = 0; rank < ranks.size(); ++rank) {
    const size_t next = (rank + 1) % group_size == 0 ? rank + 1 - group_size : rank + 1;
    level = std::min(level, tables.level(static_cast<int32_t>(ranks[rank]), static_cast<int32_t>(ranks[next])));
  }
  return tables.speed_of(level);
}

}  // namespace

std::optional<SetMerit> best_groups(const LinkTables &tables, const DeviceSet &free, int32_t group_size,
                                    std::span<int64_t> ranks) {
  DeviceSet chosen(tables.size());
  auto merit = best_set(tables, free, chosen, ranks);
  if (!merit || tables.is_uniform() || group_size == std::ssize(ranks)) return merit;

  // The best set as a whole also serves the other axes, so it stands unless other devices make faster groups.
  for (const int64_t device : ranks) chosen.add(device);
  merit->bottleneck = take_groups_in_turn(tables, chosen, group_size, ranks);
  if (tables.rule().consecutive) return merit;
  if (tables.is_tabulated()) {
    int64_t steps = 100'000;
    while (
        pack_faster_groups(tables, tables.ranked_sets(group_size), free.low_mask(), merit->bottleneck, ranks, steps)) {
      merit->bottleneck = slowest_group(tables, group_size, ranks);
    }
  } else if (chosen != free) {
    std::vector<int64_t> others(ranks.size());
    const int64_t bottleneck = take_groups_in_turn(tables, free, group_size, others);
    if (bottleneck > merit->bottleneck) std::ranges::copy(others, ranks.begin());
    merit->bottleneck = std::max(merit->bottleneck, bottleneck);
  }
  return merit;
}

}  // namespace accelplan
