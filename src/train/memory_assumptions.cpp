#include <algorithm>

#include "base/text.hpp"
#include "train/memory.hpp"
#include "train/state.hpp"

namespace accelplan {
namespace {

template <typename Test>
bool any_layer_tensor(const Model &model, const Test &test) {
  return std::ranges::any_of(model.blocks,
                             [&](const Block &block) { return std::ranges::any_of(block.tensors, test); });
}

void assume_of_experts(std::vector<std::string> &all, const TrainingJob &job, const TrainingLayout &layout) {
  const auto &blocks = job.model->blocks;
  const auto sparse = std::ranges::find_if(blocks, &Block::experts);
  if (sparse == blocks.end()) return;
  if (layout.ep > 1) all.emplace_back("the router sends each rank an equal share of the tokens");
  const auto is_plain_expert = [&](const TensorGroup &tensor) {
    return tensor.role == Role::expert && tensor.is_linear && !training_format(job, tensor).family;
  };
  if (job.method == TrainMethod::qlora && any_layer_tensor(*job.model, is_plain_expert)) {
    all.emplace_back("the routed experts stay in 16 bits: transformers fuses them, and bitsandbytes then skips them");
  }
  if (job.method != TrainMethod::full && job.framework != Framework::megatron) {
    all.emplace_back("the experts have adapters too, for which peft copies a layer's experts while it runs");
  }
  if (job.framework == Framework::fsdp && shards_weights(job, layout) && sparse->experts % layout.shard != 0) {
    all.push_back(
        format("the {} experts are sharded evenly over {} ranks; fully_shard pads them unless its shard_placement_fn "
               "gives Shard(1)",
               sparse->experts, layout.shard));
  }
}

}  // namespace

std::vector<std::string> memory_assumptions(const TrainingJob &job, const TrainingLayout &layout) {
  const Model &model = *job.model;
  std::vector<std::string> all;
  if (model.layers.empty()) return all;
  all.emplace_back("attention runs in a flash kernel with no mask tensor, and the optimizer's step is fused");
  if (job.framework == Framework::fsdp && layout.tp > 1 && !job.chunked_loss) {
    all.emplace_back("the logits stay split over tp, under PyTorch's loss_parallel()");
  }
  assume_of_experts(all, job, layout);
  if (std::ranges::any_of(model.blocks, [](const Block &block) { return !block.mixer_heads.empty(); })) {
    all.emplace_back("recurrent layers run in their fused kernels; the PyTorch fallback takes far more memory");
  }
  if (!model.towers.empty()) all.emplace_back("the activations of encoders and of vision or audio towers are left out");
  if (any_layer_tensor(model,
                       [&](const TensorGroup &t) { return t.format.family && !training_format(job, t).family; })) {
    all.emplace_back("the checkpoint's quantized weights are expanded as they load");
  }
  return all;
}

}  // namespace accelplan
