#include "train/buffers.hpp"

#include <algorithm>

#include "base/checked.hpp"
#include "base/units.hpp"
#include "train/state.hpp"

namespace accelplan {
namespace {

// Both are from what serving engines report outside PyTorch's allocator.
constexpr int64_t kTrainingContext = 768 * kMiB;
constexpr int64_t kCommunicator = 512 * kMiB;

constexpr int64_t kDeepSpeedBucketElements = 500'000'000;

int64_t gradient_bucket_bytes(const TrainingJob &job, const TrainingLayout &layout, int64_t trained) {
  const int64_t width = state_widths(job).gradient;
  switch (job.framework) {
    // DistributedDataParallel's buckets are a second copy of every gradient.
    case Framework::fsdp: return layout.replicas() > 1 && layout.zero < 2 ? checked_mul(trained, width) : 0;
    case Framework::deepspeed: return std::min(trained, kDeepSpeedBucketElements) * width;
    // It reduces its gradient buffer in place.
    case Framework::megatron: return 0;
  }
  return 0;
}

}  // namespace

int64_t training_context_bytes() { return kTrainingContext; }

int64_t communication_bytes(const TrainingJob &job, const TrainingLayout &layout, const StageContents &stage) {
  int64_t communicators = 0;
  for (const int64_t ranks : {layout.tp, layout.pp, layout.dp, layout.cp, layout.ep})
    communicators += ranks > 1 ? 1 : 0;
  return checked_add(communicators * kCommunicator, gradient_bucket_bytes(job, layout, stage.whole.trained));
}

}  // namespace accelplan
