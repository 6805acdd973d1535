#include "train/memory.hpp"

#include <algorithm>

#include "base/checked.hpp"
#include "base/units.hpp"
#include "train/buffers.hpp"
#include "train/moments.hpp"

namespace accelplan {
namespace {

// What the caching allocator reserves beyond the live tensors, as a share of the most that a step allocates and frees.
constexpr double kSlackShare = 0.125;

// How far the lines that are not exact may be off.
constexpr double kTransientError = 0.15;
constexpr int64_t kRuntimeError = 512 * kMiB, kEstimatedTotalError = 350 * kMiB;

// No device is this large, and the lines of a ledger still add up within 64 bits.
constexpr double kMostLineBytes = 0x1p56;

int64_t line_bytes(double bytes) { return static_cast<int64_t>(std::min(bytes, kMostLineBytes)); }

struct StageMemory {
  ResidentState state;
  StepMemory step;
  int64_t transient = 0, slack = 0, communication = 0;

  int64_t bytes() const {
    return checked_add(state.weights, state.gradients, state.optimizer, transient, slack, communication,
                       training_context_bytes());
  }
  int64_t host_bytes() const { return checked_add(state.host, line_bytes(step.host)); }
};

StageMemory stage_memory(const TrainingJob &job, const TrainingLayout &layout, const StageContents &stage,
                         int64_t index, const Holding &shard) {
  StageMemory memory;
  memory.state = resident_state(job, layout, stage.whole, shard);
  memory.step = step_memory(job, layout, stage, index, shard, memory.state);
  memory.transient = line_bytes(memory.step.peak.above_resident());
  memory.slack = line_bytes(kSlackShare * memory.step.most_transient);
  memory.communication = communication_bytes(job, layout, stage);
  return memory;
}

StageWork work_of_stage(const StageContents &stage, const StageMemory &memory) {
  return {.layers = stage.layers,
          .expert_layers = stage.expert_layers,
          .parameters = stage.whole.parameters,
          .expert_parameters = stage.whole.expert_parameters,
          .trained_parameters = stage.whole.trained,
          .trained_expert_parameters = stage.whole.trained_experts,
          .host_bytes = memory.host_bytes()};
}

// The parameters that a token passes through; an embedding is only looked up.
double computed_parameters(const StageContents &stage) {
  auto sum = static_cast<double>(stage.head.parameters);
  for (const StageContents::Layers &kind : stage.kinds) {
    const auto experts = static_cast<double>(kind.each.expert_parameters);
    const double idle = kind.block->experts == 0 ? 0
                                                 : 1 - static_cast<double>(kind.block->experts_per_token) /
                                                           static_cast<double>(kind.block->experts);
    sum += static_cast<double>(kind.count) * (static_cast<double>(kind.each.parameters) - idle * experts);
  }
  return sum;
}

void write_training_lines(StageLedger &ledger, const StageMemory &memory) {
  ledger[LedgerLine::weights] = memory.state.weights;
  ledger[LedgerLine::gradients] = memory.state.gradients;
  ledger[LedgerLine::optimizer] = memory.state.optimizer;
  // The gradients' line is always whole. What borrows their room at the peak comes off the saved activations first.
  const Moment &peak = memory.step.peak;
  int64_t left = memory.transient;
  for (const auto &[line, bytes] :
       {std::pair{LedgerLine::logits, peak.logits}, std::pair{LedgerLine::gathered_layers, peak.gathered},
        std::pair{LedgerLine::saved_activations, std::max(0.0, peak.saved - peak.absent_gradients)}}) {
    ledger[line] = std::min(left, line_bytes(bytes));
    left -= ledger[line];
  }
  ledger[LedgerLine::working_memory] = left;
  ledger[LedgerLine::allocator_slack] = memory.slack;
  ledger[LedgerLine::context] = training_context_bytes();
  ledger[LedgerLine::communication] = memory.communication;
}

}  // namespace

TrainingMemory::TrainingMemory(const TrainingJob &job) : job_(job) {}

void TrainingMemory::fill(const TrainingLayout &layout, const RankMemory &, std::span<StageLedger> stages,
                          std::span<StageWork> work) {
  for (size_t index = 0; const StageContents &stage : stage_contents(job_, layout)) {
    const StageMemory memory =
        stage_memory(job_, layout, stage, static_cast<int64_t>(index), shard_of_stage(job_, layout, stage));
    stages[index].layers = stage.layers;
    write_training_lines(stages[index], memory);
    work[index++] = work_of_stage(stage, memory);
  }
}

// Of two stages with the same contents, the earlier has more micro-batches in flight.
void TrainingMemory::choose_candidates(const TrainingLayout &layout) {
  prepared_.tp = 0;
  candidates_.clear();
  shard_sizes_.clear();
  shards_.clear();
  busiest_ = 0;
  for (int64_t index = 0; StageContents & stage : stage_contents(job_, layout)) {
    const auto covers = [&](const Candidate &earlier) { return earlier.contents.kinds == stage.kinds; };
    if (stage.is_last || std::ranges::none_of(candidates_, covers)) {
      candidates_.push_back({index, std::move(stage)});
      if (computed_parameters(candidates_.back().contents) > computed_parameters(candidates_[busiest_].contents)) {
        busiest_ = candidates_.size() - 1;
      }
    }
    ++index;
  }
  prepared_ = layout;
}

std::span<const Holding> TrainingMemory::shards_of_candidates(const TrainingLayout &layout) {
  const auto row = static_cast<size_t>(std::ranges::find(shard_sizes_, layout.shard) - shard_sizes_.begin());
  if (row == shard_sizes_.size()) {
    shards_.resize(row * candidates_.size());
    for (const Candidate &candidate : candidates_) shards_.push_back(shard_of_stage(job_, layout, candidate.contents));
    shard_sizes_.push_back(layout.shard);
  }
  return std::span(shards_).subspan(row * candidates_.size(), candidates_.size());
}

TrainingMemory::Peak TrainingMemory::peak(const TrainingLayout &layout, const RankMemory &device) {
  if (layout.tp != prepared_.tp || layout.pp != prepared_.pp || layout.ep != prepared_.ep) choose_candidates(layout);
  const std::span<const Holding> shards = shards_of_candidates(layout);
  Peak peak;
  for (size_t i = 0; i < candidates_.size(); ++i) {
    const StageContents &stage = candidates_[i].contents;
    const StageMemory memory = stage_memory(job_, layout, stage, candidates_[i].stage, shards[i]);
    if (i == busiest_) peak.busiest = work_of_stage(stage, memory);
    peak.host_bytes = std::max(peak.host_bytes, memory.host_bytes());
    if (const int64_t bytes = memory.bytes(); bytes > peak.bytes) {
      peak.bytes = bytes;
      peak.error_bytes = line_bytes(kTransientError * memory.step.most_transient);
    }
  }
  peak.error_bytes += kRuntimeError + (device.is_estimate ? kEstimatedTotalError : 0);
  return peak;
}

}  // namespace accelplan
