#include "train/memory/memory.hpp"

#include <algorithm>
#include <cmath>

#include "base/checked.hpp"
#include "train/memory/calibration.hpp"
#include "train/memory/moments.hpp"

namespace accelplan {
namespace {

// No device is this large, and the lines of a ledger still add up within 64 bits.
constexpr double kMostLineBytes = 0x1p56;

int64_t line_bytes(double bytes) { return static_cast<int64_t>(std::min(bytes, kMostLineBytes)); }

// Asleep, it takes turns with the step, and so needs only what the step's transients and freed gradients lack.
void add_generator(StageLedger &ledger, const TrainingJob &job, const ResidentState &state, const StepMemory &step) {
  const double share = job.generator_share * real(ledger.memory.total_bytes);
  if (!job.generator_sleeps) return ledger.add_exact(kGeneratorLine, LedgerGroup::kv_cache, line_bytes(share));
  const double freed = step.peak.above_resident() + (job.framework->frees_gradients ? real(state.gradients) : 0);
  ledger.add_fitted("generator, when awake", LedgerGroup::kv_cache, line_bytes(std::max(0.0, share - freed)));
}

double allocator_slack(const TrainingJob &job, const TrainingLayout &layout, double resident, const StepMemory &step) {
  if (job.model->is_only_a_size()) return 0;
  const TrainingMemoryFit &fit = calibration<TrainingMemoryFit>();
  return fit.passing_slack * (job.expands_segments ? fit.expandable_share : 1) * step.passing() +
         fit.resident_slack * resident + (layout.ranks() > 1 ? real(fit.stream_slack) : 0);
}

struct OffLedger {
  int64_t host_bytes;
  double wanted_slack;  // of which the ledger has what the device has room for
};

// Fills a ledger that has its device.
OffLedger fill_training_ledger(StageLedger &ledger, const TrainingJob &job, const TrainingLayout &layout,
                               const StageContents &stage, int64_t index, const Holding &shard) {
  using enum LedgerGroup;
  const TrainingMemoryFit &fit = calibration<TrainingMemoryFit>();
  const ResidentState state = resident_state(job, layout, stage.whole, shard);
  const StepMemory step = step_memory(job, layout, stage, index, shard, state);
  // The gradients' line is always whole. What borrows their room at the peak comes off the saved activations first.
  int64_t left = line_bytes(step.peak.above_resident());
  const auto take = [&](double bytes) {
    const int64_t taken = std::min(left, line_bytes(bytes));
    left -= taken;
    return taken;
  };
  const int64_t logits = take(step.peak.logits), gathered = take(step.peak.gathered);
  const int64_t saved = take(std::max(0.0, step.peak.saved - step.peak.absent_gradients));
  int64_t communicators = 0;
  for (const int64_t ranks : {layout.tp, layout.pp, layout.dp, layout.cp, layout.ep})
    communicators += ranks > 1 ? 1 : 0;
  const int64_t buckets =
      checked_mul(job.framework->bucket_elements(layout, stage.whole.trained), state_widths(job).gradient);

  const double resident = real(state.weights) + real(state.reference) + real(state.gradients) + real(state.optimizer);
  const double error =
      job.model->is_only_a_size() ? 0 : step.passing() + fit.steady_weight * (resident + step.most.saved);

  ledger.layers = stage.layers;
  ledger.lines.clear();
  ledger.add_exact("weights", weights, state.weights);
  ledger.add_exact("reference model", weights, state.reference);
  ledger.add_fitted("device context", runtime, fit.context, line_bytes(fit.error_share * real(fit.error_floor)));
  ledger.add_others(job.reserve);
  ledger.add_exact("left to the host", runtime, ledger.memory.host_share());
  ledger.add_exact("gradients", gradients, state.gradients);
  if (job.framework->keeps_gradients_whole(job, layout)) {
    // The last micro-batch frees them as it makes the shards.
    const int64_t whole = checked_mul(stage.whole.trained, compute_bytes(job));
    ledger.add_exact("unreduced gradients", activations, std::max<int64_t>(0, whole - state.gradients));
  }
  ledger.add_exact("optimizer state", optimizer, state.optimizer);
  ledger.add_fitted("saved activations", activations, saved);
  ledger.add_fitted("logits and loss", activations, logits);
  ledger.add_fitted("working memory", activations, left, line_bytes(fit.error_share * error));
  ledger.add_fitted("gathered layers", activations, gathered);
  ledger.add_fitted("communication buffers", runtime, checked_add(communicators * fit.communicator, buckets));
  if (job.generator_share > 0) add_generator(ledger, job, state, step);
  const int64_t room = std::max<int64_t>(0, ledger.memory.total_bytes - ledger.used_bytes());
  const double slack = allocator_slack(job, layout, resident, step);
  ledger.add_fitted(kAllocatorSlack, activations, std::min(room, line_bytes(slack)));
  return {checked_add(state.host, line_bytes(step.host)), slack};
}

// The parameters that a token passes through; an embedding is only looked up.
double computed_parameters(const StageContents &stage) {
  double sum = real(stage.head.parameters);
  for (const StageContents::Layers &kind : stage.kinds) {
    const Block &block = *kind.block;
    const double idle = block.experts == 0 ? 0 : 1 - real(block.experts_per_token) / real(block.experts);
    sum += real(kind.count) * (real(kind.each.parameters) - idle * real(kind.each.expert_parameters));
  }
  return sum;
}

}  // namespace

std::vector<StageLedger> TrainingMemory::ledgers(const TrainingLayout &layout) const {
  std::vector<StageLedger> stages;
  for (int64_t index = 0; const StageContents &stage : stage_contents(job_, layout)) {
    fill_training_ledger(stages.emplace_back(scratch_), job_, layout, stage, index++,
                         shard_of_stage(job_, layout, stage));
  }
  return stages;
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
  const std::pair sizes(layout.shard, layout.expert_shard());
  const auto row = static_cast<size_t>(std::ranges::find(shard_sizes_, sizes) - shard_sizes_.begin());
  if (row == shard_sizes_.size()) {
    shards_.resize(row * candidates_.size());
    for (const Candidate &candidate : candidates_) shards_.push_back(shard_of_stage(job_, layout, candidate.contents));
    shard_sizes_.push_back(sizes);
  }
  return std::span(shards_).subspan(row * candidates_.size(), candidates_.size());
}

TrainingMemory::Peak TrainingMemory::peak(const TrainingLayout &layout) {
  if (layout.tp != prepared_.tp || layout.pp != prepared_.pp || layout.ep != prepared_.ep ||
      layout.expert_fold != prepared_.expert_fold) {
    choose_candidates(layout);
  }
  const std::span<const Holding> shards = shards_of_candidates(layout);
  Peak peak;
  for (size_t i = 0; i < candidates_.size(); ++i) {
    const StageContents &stage = candidates_[i].contents;
    const OffLedger off = fill_training_ledger(scratch_, job_, layout, stage, candidates_[i].stage, shards[i]);
    if (i == busiest_) peak.busiest = {stage.layers, stage.expert_layers, stage.whole};
    peak.host_bytes = std::max(peak.host_bytes, off.host_bytes);
    if (const int64_t bytes = scratch_.needed_bytes(); bytes > peak.bytes) {
      peak.bytes = bytes;
      peak.error_bytes = scratch_.error_bytes() + scratch_.memory.error_bytes();
      // Some of the slack may be fragments that the allocator cannot give back. That risk is apart from the error.
      peak.margin_bytes =
          line_bytes(std::sqrt(real(peak.error_bytes) * real(peak.error_bytes) + off.wanted_slack * off.wanted_slack));
    }
  }
  return peak;
}

}  // namespace accelplan
