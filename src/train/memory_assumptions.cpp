#include "train/memory.hpp"

namespace accelplan {

std::vector<std::string> memory_assumptions(const TrainingJob &job, const TrainingLayout &) {
  if (job.model->layers.empty()) return {};
  return {"flash attention, which keeps no scores, and a fused optimizer step"};
}

}  // namespace accelplan
