#include "train/activations.hpp"

#include <algorithm>

#include "base/checked.hpp"
#include "train/holding.hpp"

namespace accelplan {

LayerActivations layer_activations(const TrainingJob &job, const TrainingLayout &layout, const Block &block) {
  const auto share = [](int64_t width, int64_t ranks) { return static_cast<double>(ceil_div(width, ranks)); };
  const double element = share(compute_bytes(job), 1);
  const double hidden = share(job.model->hidden, layout.sequence_parallel ? layout.tp : 1);
  double queries = share(block.heads * block.head_dim, layout.tp);
  const double keys = share(block.kv_heads, layout.tp) * share(block.head_dim, 1);
  const double inner = share(block.mlp_width + block.experts_per_token * block.expert_width, layout.tp);
  for (const Cache &cache : block.caches) queries += 2 * share(cache.conv_width, layout.tp);
  const bool is_fused = job.compiled || job.framework == Framework::megatron;
  const double all = element * ((is_fused ? 4 * hidden + 3 * inner : 8 * hidden + 4 * inner) + 2 * queries + 2 * keys);
  double kept = all;
  if (layout.recompute == Recompute::selective) kept = element * (2 * hidden + 2 * queries + keys + inner);
  if (layout.recompute == Recompute::full) kept = element * hidden;
  return {kept, all + element * (hidden + 2 * inner)};
}

}  // namespace accelplan
