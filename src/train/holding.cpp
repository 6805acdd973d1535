#include "train/holding.hpp"

#include <algorithm>

#include "base/checked.hpp"

namespace accelplan {
namespace {

// transformers fuses a layer's experts into plain parameters, and both bitsandbytes and peft look for linear modules.
bool is_linear_module(const TensorGroup &tensor) { return tensor.is_linear && tensor.role != Role::expert; }

// FSDP deals out each matrix by rows and pads the last rank's; the others cut one flat buffer.
int64_t sharded_elements(const TrainingJob &job, const RankTensor &tensor, bool is_flat, int64_t shard) {
  if (job.framework == Framework::fsdp && !is_flat) {
    return checked_mul(ceil_div(tensor.outputs, shard), tensor.inputs, tensor.count);
  }
  return ceil_div(checked_mul(tensor.outputs, tensor.inputs, tensor.count), shard);
}

Holding hold_tensor(const TrainingJob &job, const TensorGroup &tensor, const RankTensor &part, bool in_layer,
                    int64_t shard) {
  Holding held;
  if (tensor.is_buffer) {
    held.frozen_bytes = checked_mul(part.outputs, part.inputs, part.count, 4);
    return held;
  }
  held.parameters = sharded_elements(job, part, tensor.role == Role::expert, shard);
  if (job.method == TrainMethod::full) {
    held.trained = held.parameters;
    return held;
  }
  const WeightFormat stored = training_format(job, tensor);
  held.frozen_bytes =
      stored.family
          ? ceil_div(checked_mul(part.count, stored_bytes(stored, part.outputs, part.inputs, compute_bytes(job))),
                     shard)
          : checked_mul(held.parameters, compute_bytes(job));
  if (in_layer && has_adapter(job, tensor)) {
    held.trained = checked_add(sharded_elements(job, {job.lora_rank, part.inputs, part.count}, false, shard),
                               sharded_elements(job, {part.outputs, job.lora_rank, part.count}, false, shard));
    held.parameters = checked_add(held.parameters, held.trained);
  }
  return held;
}

}  // namespace

void Holding::add(const Holding &other, int64_t copies) {
  for (const auto field : {&Holding::parameters, &Holding::expert_parameters, &Holding::trained,
                           &Holding::trained_experts, &Holding::frozen_bytes}) {
    this->*field = checked_add(this->*field, checked_mul(other.*field, copies));
  }
}

RankTensor split_tensor(const TrainingLayout &layout, const TensorGroup &tensor, const Block *block) {
  RankTensor part{tensor.outputs, tensor.inputs, tensor.count};
  if (tensor.role == Role::expert && block != nullptr && layout.ep > 1) {
    part.count = tensor.count / block->experts * ceil_div(block->experts, layout.ep);
  }
  if (layout.tp == 1) return part;
  switch (tensor.split) {
    case Split::copied: break;
    case Split::outputs:
    case Split::vocabulary: part.outputs = ceil_div(part.outputs, layout.tp); break;
    case Split::inputs: part.inputs = ceil_div(part.inputs, layout.tp); break;
    case Split::kv_heads:
      part.outputs =
          ceil_div(part.outputs, block != nullptr ? std::clamp<int64_t>(block->kv_heads, 1, layout.tp) : layout.tp);
      break;
  }
  return part;
}

bool has_adapter(const TrainingJob &job, const TensorGroup &tensor) {
  return job.method != TrainMethod::full && is_linear_module(tensor);
}

WeightFormat training_format(const TrainingJob &job, const TensorGroup &tensor) {
  if (job.method == TrainMethod::full) return {};
  // The floating-point formats have no backward pass, so such a checkpoint is expanded as it loads.
  const auto family = tensor.format.family;
  if (family == Quant::nf4 || family == Quant::awq || family == Quant::gptq || family == Quant::int8) {
    return tensor.format;
  }
  if (job.method == TrainMethod::qlora && is_linear_module(tensor)) return quantized_format(Quant::nf4, tensor.role);
  return {};
}

Holding hold_tensors(const TrainingJob &job, const TrainingLayout &layout, std::span<const TensorGroup> tensors,
                     const Block *block, int64_t shard) {
  Holding sum;
  for (const TensorGroup &tensor : tensors) {
    const bool is_routed = tensor.role == Role::expert && block != nullptr;
    // Ranks that hold different experts cannot share a copy.
    const int64_t ranks = is_routed ? std::max<int64_t>(1, shard / layout.ep) : shard;
    Holding held = hold_tensor(job, tensor, split_tensor(layout, tensor, block), block != nullptr, ranks);
    if (is_routed) {
      held.expert_parameters = held.parameters;
      held.trained_experts = held.trained;
    }
    sum.add(held);
  }
  return sum;
}

}  // namespace accelplan
