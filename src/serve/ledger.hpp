#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "plan/plan.hpp"
#include "serve/cache.hpp"
#include "serve/sharding.hpp"

namespace accelplan {

// Where the memory of one mesh goes. The pool does not depend on the context, so one ledger answers for all of them.
class Ledger {
 public:
  // `ranks` has an entry for each rank, or one for all. `layers` is each stage's; empty for the engine's own division.
  void fill(const Workload &workload, const Parallel &parallel, std::span<const RankMemory> ranks, bool is_linked,
            std::span<const int64_t> layers = {});

  const Parallel &parallel() const { return parallel_; }
  const Tuning &tuning() const { return tuning_; }
  const CacheLayout &cache() const { return cache_; }
  std::span<const StageLedger> stages() const { return stages_; }
  // How many layers of each of the model's blocks a stage holds.
  std::span<const int64_t> block_counts(size_t stage) const;
  // How far the fitted lines may be off.
  int64_t error_bytes() const { return error_bytes_; }
  // Set when the engine's default number of sequences would fail to start.
  bool lowered_sequences() const { return lowered_sequences_; }

  // Of a stage's pool, for the concurrency asked.
  int64_t needed_bytes(size_t stage, int64_t context) const {
    return bytes_for(stages_[stage], needed_blocks(context));
  }
  Slack slack(int64_t context) const;
  // Full-length sequences that one replica's pool holds.
  double sequences_held(int64_t context) const;
  // The longest context up to `limit` that leaves `spare_bytes`; 0 when none does.
  int64_t longest_context(int64_t limit, int64_t spare_bytes) const;

 private:
  void count_layers(const Workload &workload, std::span<const int64_t> layers);
  void fill_stages(const Workload &workload, std::span<const RankMemory> ranks, bool is_linked);
  void share_pool();
  int64_t needed_blocks(int64_t context) const;
  int64_t bytes_for(const StageLedger &stage, int64_t blocks) const;

  Parallel parallel_;
  Tuning tuning_;
  CacheLayout cache_;
  std::vector<StageLedger> stages_;
  std::vector<Shard> block_shards_;
  std::vector<int64_t> counts_;  // a row for each stage, then one for the whole model
  int64_t blocks_ = 0, sequences_ = 1, least_blocks_ = 0, error_bytes_ = 0;
  bool lowered_sequences_ = false;
};

}  // namespace accelplan
