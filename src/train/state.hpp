#pragma once

#include <cstdint>

#include "train/holding.hpp"

// The weights, gradients and optimizer state that a rank keeps from step to step.
namespace accelplan {

// For each trained parameter. Master weights count once: as FSDP's weights, and in the others' optimizer.
struct StateWidths {
  int64_t weight = 0, gradient = 0, optimizer = 0;
};
StateWidths state_widths(const TrainingJob &job);

struct ResidentState {
  int64_t weights = 0, gradients = 0, optimizer = 0;  // on the device
  int64_t host = 0;
};
ResidentState resident_state(const TrainingJob &job, const TrainingLayout &layout, const Holding &whole,
                             const Holding &shard);

// FSDP's stage 2 shards the weights too, and differs from 3 in keeping them gathered between the passes.
inline bool shards_weights(const TrainingJob &job, const TrainingLayout &layout) {
  if (job.framework != Framework::fsdp) return layout.zero == 3;
  // One replica runs without FSDP, unless it is to offload.
  return layout.zero >= 2 && (layout.replicas() > 1 || job.offloads_optimizer || job.offloads_parameters);
}

constexpr bool is_mixed(const TrainingJob &job) {
  return job.precision != Precision::bf16_pure && job.precision != Precision::fp32;
}

// Without FSDP's 16-bit copies, PyTorch mixes precisions by casting at each operation.
inline bool uses_autocast(const TrainingJob &job, const TrainingLayout &layout) {
  return job.framework == Framework::fsdp && is_mixed(job) && !shards_weights(job, layout);
}

}  // namespace accelplan
