#include "train/moments.hpp"

#include <algorithm>

#include "base/checked.hpp"

namespace accelplan {

StepMemory step_memory(const TrainingJob &job, const TrainingLayout &layout, const StageContents &stage, int64_t index,
                       const Holding &, const ResidentState &) {
  StepMemory step;
  if (job.model->layers.empty()) return step;
  const auto real = [](int64_t count) { return static_cast<double>(count); };
  const double tokens = real(layout.micro_batch) * real(ceil_div(job.context, layout.cp));
  const auto copy = [&](const Holding &held) { return real(held.trained * compute_bytes(job) + held.frozen_bytes); };
  Moment &peak = step.peak;
  for (const StageContents::Layers &kind : stage.kinds) {
    const LayerActivations layer = layer_activations(job, layout, *kind.block);
    peak.saved += layer.kept * tokens * real(kind.count) * real(std::min(layout.pp - index, layout.micro_batches));
    peak.working = std::max(peak.working, (layer.working - layer.kept) * tokens);
    peak.gathered = std::max(peak.gathered, 2 * copy(kind.each) + 6 * real(kind.each.trained));
  }
  if (job.offloads_activations) std::swap(step.host, peak.saved);
  peak.gathered = shards_weights(job, layout) ? peak.gathered + copy(layout.zero == 2 ? stage.whole : stage.ends) : 0;
  if (stage.is_last) peak.logits = tokens * real(job.model->vocabulary / layout.tp) * (job.chunked_loss ? 2 : 12);
  (peak.logits > peak.working ? peak.working : peak.logits) = 0;
  step.most_transient = peak.transient();
  return step;
}

}  // namespace accelplan
