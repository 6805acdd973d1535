#pragma once

#include <cstdint>

#include "train/stage_contents.hpp"

// What the runtime and the collectives take on a training rank.
namespace accelplan {

// The driver's context, loaded kernels and the math libraries' workspaces.
int64_t training_context_bytes();

// The collective library's own buffers, and the framework's buckets for gradients.
int64_t communication_bytes(const TrainingJob &job, const TrainingLayout &layout, const StageContents &stage);

}  // namespace accelplan
