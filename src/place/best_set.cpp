#include "place/best_set.hpp"

#include "place/bounded_search.hpp"

namespace accelplan {
namespace {

SetMerit lowest_ids(const LinkTables &tables, const DeviceSet &free, const DeviceSet &required,
                    std::span<int64_t> ring) {
  const int64_t count = std::ssize(ring), left = free.count() - count;
  int64_t spare = count - required.count();
  size_t filled = 0;
  free.for_each([&](int32_t device) {
    if (required.has(device) || spare-- > 0) ring[filled++] = device;
  });
  const int64_t score = tables.score(0, 1), inside = score * count * (count - 1) / 2;
  return {count > 1 ? tables.speed_of(0) : 0, inside, inside + score * count * left};
}

SetMerit tabulated_merit(const LinkTables &tables, uint32_t free, uint32_t set, std::span<int64_t> ring) {
  tables.write_ring(set, ring);
  return {ring.size() > 1 ? tables.speed_of(tables.ring_level(set)) : 0, tables.subset_score(set),
          tables.subset_score(free) - tables.subset_score(free ^ set)};
}

SetMerit best_tabulated(const LinkTables &tables, uint32_t free, uint32_t required, std::span<int64_t> ring) {
  const auto fits = [&](uint32_t mask) { return ((mask & ~free) | (required & ~mask)) == 0; };
  const auto sets = tables.ranked_sets(static_cast<int32_t>(ring.size()));
  auto set = sets.begin();
  while (!fits(set->mask)) ++set;
  const uint32_t merit = set->merit;
  uint32_t best = set->mask;
  int32_t most_left = tables.subset_score(free ^ best);
  for (++set; set != sets.end() && set->merit == merit; ++set) {
    if (!fits(set->mask) || tables.subset_score(free ^ set->mask) <= most_left) continue;
    best = set->mask;
    most_left = tables.subset_score(free ^ best);
  }
  return tabulated_merit(tables, free, best, ring);
}

// Calls `visit(start)` for each legal run of `count` free devices.
template <typename Visit>
void for_each_legal_run(const LinkTables &tables, const DeviceSet &free, int32_t count, const Visit &visit) {
  const uint32_t sizes = tables.rule().aligned_sizes;
  if (sizes != 0 && (count > 31 || ((sizes >> count) & 1) == 0)) return;
  for (int32_t device = 0, run = 0; device < tables.size(); ++device) {
    run = free.has(device) ? run + 1 : 0;
    const int32_t start = device + 1 - count;
    if (run >= count && (sizes == 0 || start % count == 0)) visit(start);
  }
}

std::optional<SetMerit> best_legal_run(const LinkTables &tables, const DeviceSet &free, const DeviceSet &required,
                                       std::span<int64_t> ring) {
  constexpr int32_t kMostRunsTried = 64;
  const auto count = static_cast<int32_t>(ring.size());
  std::optional<SetMerit> best;
  DeviceSet best_run(tables.size());
  bool optimal = true;
  int32_t tried = 0;
  for_each_legal_run(tables, free, count, [&](int32_t start) {
    DeviceSet run(tables.size());
    for (int32_t device = start; device < start + count; ++device) run.add(device);
    if (!run.includes(required) || ++tried > kMostRunsTried) return;
    SetMerit merit = best_ring(tables, run, ring);
    free.for_each([&](int32_t other) {
      if (!run.has(other)) run.for_each([&](int32_t device) { merit.loss += tables.score(device, other); });
    });
    optimal &= merit.optimal;
    if (best && merit.key() <= best->key()) return;
    best = merit;
    best_run = run;
  });
  if (!best) return best;
  best_ring(tables, best_run, ring);
  best->optimal = optimal && tried <= kMostRunsTried;
  return best;
}

}  // namespace

SetMerit best_ring(const LinkTables &tables, const DeviceSet &set, std::span<int64_t> ring) {
  if (tables.is_uniform()) return lowest_ids(tables, set, set, ring);
  if (tables.is_tabulated()) return tabulated_merit(tables, set.low_mask(), set.low_mask(), ring);
  return search_best_set(tables, set, set, ring);
}

std::optional<SetMerit> best_set(const LinkTables &tables, const DeviceSet &free, const DeviceSet &required,
                                 std::span<int64_t> ring) {
  const int64_t count = std::ssize(ring);
  if (count < 1 || count > free.count() || count < required.count() || !free.includes(required)) return std::nullopt;
  if (tables.rule().consecutive) return best_legal_run(tables, free, required, ring);
  if (tables.is_uniform()) return lowest_ids(tables, free, required, ring);
  if (tables.is_tabulated()) return best_tabulated(tables, free.low_mask(), required.low_mask(), ring);
  return search_best_set(tables, free, required, ring);
}

bool has_legal_set(const LinkTables &tables, const DeviceSet &free, int32_t count) {
  if (!tables.rule().consecutive) return free.count() >= count;
  bool found = false;
  for_each_legal_run(tables, free, count, [&](int32_t /*start*/) { found = true; });
  return found;
}

}  // namespace accelplan
