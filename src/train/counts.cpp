#include "train/counts.hpp"

#include <algorithm>

namespace accelplan {

std::vector<int64_t> divisors_of(int64_t number) {
  std::vector<int64_t> divisors = {1};
  for (int64_t factor = 2; number > 1; ++factor) {
    if (factor * factor > number) factor = number;
    const size_t known = divisors.size();
    for (int64_t power = factor; number % factor == 0; power *= factor, number /= factor) {
      for (size_t i = 0; i < known; ++i) divisors.push_back(divisors[i] * power);
    }
  }
  std::ranges::sort(divisors);
  return divisors;
}

std::vector<int64_t> rank_counts(const DevicePool &pool, int64_t step, std::optional<int64_t> global_batch) {
  const int64_t all = pool.rank_count(), machines = std::ssize(pool.machine_ranks) * pool.copies;
  std::vector<int64_t> counts;
  // Machines that we add are paid for whole.
  const int64_t most = (pool.copies > 1 && step == 1 ? pool.machine_ranks.front() : all) / step;
  for (int64_t multiple = 1; multiple <= most; multiple = next_multiple(multiple, most))
    counts.push_back(multiple * step);
  for (int64_t count = 1; count <= machines; count = pool.copies > 1 ? count + 1 : next_multiple(count, machines)) {
    counts.push_back(count * pool.machine_ranks[pool.copies > 1 ? 0 : static_cast<size_t>(count - 1)]);
  }
  if (global_batch) {
    int64_t odd = *global_batch;
    while (odd % 2 == 0) odd /= 2;
    for (int64_t count = odd; count <= all; count *= 2) counts.push_back(count);
  }
  std::ranges::sort(counts);
  counts.erase(std::unique(counts.begin(), counts.end()), counts.end());
  std::erase_if(counts, [&](int64_t count) { return count % step != 0; });
  return counts;
}

}  // namespace accelplan
