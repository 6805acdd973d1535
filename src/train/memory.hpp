#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "plan/stage_ledger.hpp"
#include "train/job.hpp"
#include "train/stage_contents.hpp"

namespace accelplan {

// What one rank of a pipeline stage holds and moves, for the step time.
struct StageWork {
  int64_t layers = 0, expert_layers = 0;
  int64_t parameters = 0;         // on this rank after tp and ep, before ZeRO shards them
  int64_t expert_parameters = 0;  // of those, in routed experts
  int64_t trained_parameters = 0, trained_expert_parameters = 0;
  int64_t host_bytes = 0;  // that offloading keeps in the machine's memory for this rank
};

// The ledgers of one job. A search asks for thousands, so what depends only on the job, or only on tp, pp and ep, is
// worked out once; layouts arrive grouped by those three.
class TrainingMemory {
 public:
  explicit TrainingMemory(const TrainingJob &job);

  // Sets `layers` and every line of each of the layout's pp stages, except the user's reserve and other processes.
  // `device` is the weakest that the job runs on.
  void fill(const TrainingLayout &layout, const RankMemory &device, std::span<StageLedger> stages,
            std::span<StageWork> work);
  // The largest sum of those lines, and the stage with the most work, without visiting stages that cannot be either.
  struct Peak {
    int64_t bytes = 0, error_bytes = 0;  // how far the fitted lines of that sum may be off
    StageWork busiest;
    int64_t host_bytes = 0;  // the most that any rank keeps
  };
  Peak peak(const TrainingLayout &layout, const RankMemory &device);

 private:
  // A stage that may be the fullest or the busiest.
  struct Candidate {
    int64_t stage = 0;
    StageContents contents;
  };

  void choose_candidates(const TrainingLayout &layout);
  // What is left of each candidate's holding once it is sharded.
  std::span<const Holding> shards_of_candidates(const TrainingLayout &layout);

  TrainingJob job_;
  TrainingLayout prepared_{.tp = 0};
  std::vector<Candidate> candidates_;
  size_t busiest_ = 0;
  std::vector<int64_t> shard_sizes_;  // met so far; `shards_` has a holding for each, for each candidate
  std::vector<Holding> shards_;
};

// What the ledger leaves out for this job, for a plan's "assumes".
std::vector<std::string> memory_assumptions(const TrainingJob &job, const TrainingLayout &layout);

}  // namespace accelplan
