#pragma once

#include "train/links.hpp"
#include "train/memory.hpp"

namespace accelplan {

// Estimates one optimizer step. docs/accuracy.md gives the method and its measured error.
class StepTime {
 public:
  StepTime(const TrainingJob &job, const RankMemory &device);

  // When not, stand-ins still rank the layouts, but the seconds mean nothing.
  bool is_known() const { return is_known_; }
  double seconds(const TrainingLayout &layout, const StageWork &busiest, MeshLinks &links) const;
  // The forward and backward passes, with nothing recomputed, as a share of what the ranks could do in that time.
  double flops_share(const TrainingLayout &layout, double step_seconds) const;

 private:
  // For one token, in the mean over the layers.
  struct Layer {
    double dense_weights = 0, expert_weights = 0;  // that it is multiplied by
    double expert_share = 1, routes = 0;
    double attention_flops = 0;
    double kv_width = 0, mlp_width = 0;
  };

  double product_seconds(double weights, double tokens, double rows) const;
  double layer_seconds(const TrainingLayout &layout, double tokens, MeshLinks &links) const;
  double head_seconds(const TrainingLayout &layout, double tokens) const;
  double sharing_seconds(const TrainingLayout &layout, const StageWork &work, double pass_seconds,
                         MeshLinks &links) const;
  double optimizer_seconds(const TrainingLayout &layout, const StageWork &work) const;

  TrainingJob job_;
  bool is_known_ = false, is_fused_ = false;
  double peak_flops_ = 0, product_flops_ = 0, attention_flops_ = 0, bytes_per_s_ = 0;
  double element_bytes_ = 2, hidden_ = 0, backward_products_ = 2;
  Layer layer_;
};

}  // namespace accelplan
