#pragma once

#include "hardware/mesh_links.hpp"
#include "profile/calibration.hpp"
#include "train/memory/memory.hpp"

namespace accelplan {

struct StepFit {
  static constexpr std::string_view kName = "training_speed";
  // A large matrix product takes a share of its time at the peak rate, and the time to read a byte for so many
  // operations: cards whose compute has outgrown their memory reach less of their peak.
  double product_time_share = 1, operations_per_byte = 1;
  double attention_rate_share = 1, fp8_gain = 1, fp32_rate_share = 1, memory_rate_share = 1;
  // Bytes that eager norms, rotations, gates and losses move for each element in a forward pass, and what fusing
  // leaves.
  double residual_traffic = 0, mlp_traffic = 0, logit_traffic = 0, fused_share = 1;
  double half_rate_rows = 0;  // a product with so few rows runs at half its rate
  double least_pass_s = 0;    // to launch one layer's kernels
  double overlapped_share = 0, always_exposed_share = 0, host_bytes_per_s = 1, host_updates_per_s = 1;
  double rank_scatter = 0;                      // the standard deviation of one rank's step, as a share of it
  double pod_ranks = 1, loss_per_doubling = 0;  // a job that outgrows one pod of the network loses so much
  double stand_in_flops = 1, stand_in_bytes_per_s = 1;
  double median_error = 0;  // for dense models on NVIDIA's cards, with no cp and no state offloaded

  void read(Row &row);
};

// Estimates one optimizer step. docs/training.md gives the method, and docs/accuracy.md its error.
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

  double exposed(double transfer, double computing) const;
  double product_seconds(double weights, double tokens, double rows) const;
  double layer_seconds(const TrainingLayout &layout, double tokens, MeshLinks &links) const;
  double head_seconds(const TrainingLayout &layout, double tokens) const;
  double sharing_seconds(const TrainingLayout &layout, const StageWork &work, double pass_seconds,
                         MeshLinks &links) const;
  double scaling_loss(const TrainingLayout &layout) const;
  double optimizer_seconds(const TrainingLayout &layout, const StageWork &work) const;

  const StepFit &fit_ = calibration<StepFit>();
  TrainingJob job_;
  bool is_known_ = false, is_fused_ = false;
  double peak_flops_ = 0, product_flops_ = 0, attention_flops_ = 0, bytes_per_s_ = 0;
  double element_bytes_ = 2, hidden_ = 0, backward_products_ = 2, reference_passes_ = 0;
  Layer layer_;
};

}  // namespace accelplan
