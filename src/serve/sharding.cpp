#include "serve/sharding.hpp"

#include <algorithm>

#include "base/checked.hpp"
#include "engine/mesh_rules.hpp"

namespace accelplan {
namespace {

constexpr int64_t kBufferElementBytes = 4;

int64_t sum_shards(const Workload &workload, const Parallel &parallel, std::span<const TensorGroup> tensors) {
  int64_t bytes = 0;
  for (const TensorGroup &tensor : tensors) {
    bytes = checked_add(bytes, shard_bytes(workload, tensor, shard_tensor(workload, parallel, nullptr, tensor)));
  }
  return bytes;
}

TensorShard pad_mxfp4(const Workload &workload, const Block &block, const TensorGroup &tensor, TensorShard shard) {
  const Overheads &overheads = workload.engine().overheads;
  const bool by_inputs = tensor.split == Split::inputs;
  int64_t &width = by_inputs ? shard.inputs : shard.outputs;
  int64_t &hidden = by_inputs ? shard.outputs : shard.inputs;
  // A fused gate and up projection is two widths, each padded.
  const int64_t fused = std::max<int64_t>(1, (by_inputs ? tensor.inputs : tensor.outputs) / block.expert_width);
  width = checked_mul(fused, round_up(width / fused, overheads.mxfp4_width_multiple));
  hidden = round_up(hidden, overheads.mxfp4_hidden_multiple);
  return shard;
}

}  // namespace

TensorShard shard_tensor(const Workload &workload, const Parallel &parallel, const Block *block,
                         const TensorGroup &tensor) {
  TensorShard shard{tensor.outputs, tensor.inputs, tensor.count};
  int64_t ranks = parallel.tp;
  if (tensor.role == Role::expert && block != nullptr) {
    ranks = expert_ranks(workload.engine(), parallel);
    if (parallel.expert_parallel) {
      shard.count = tensor.count / block->experts * ceil_div(block->experts, ranks);
      return shard;
    }
  }
  switch (tensor.split) {
    case Split::copied: break;
    case Split::outputs: shard.outputs = ceil_div(shard.outputs, ranks); break;
    case Split::inputs: shard.inputs = ceil_div(shard.inputs, ranks); break;
    case Split::kv_heads:
      shard.outputs =
          ceil_div(shard.outputs, block != nullptr ? std::clamp<int64_t>(block->kv_heads, 1, ranks) : ranks);
      break;
    case Split::vocabulary:
      shard.outputs = ceil_div(round_up(shard.outputs, workload.engine().vocabulary_multiple), ranks);
      break;
  }
  return shard;
}

int64_t shard_bytes(const Workload &workload, const TensorGroup &tensor, const TensorShard &shard) {
  const int64_t plain_bytes = tensor.is_buffer ? kBufferElementBytes : workload.element_bytes();
  const WeightFormat stored = workload.format_of(tensor);
  if (!stored.family) return checked_mul(shard.count, shard.outputs, shard.inputs, plain_bytes);
  return checked_mul(shard.count, stored_bytes(stored, shard.outputs, shard.inputs, plain_bytes));
}

Shard shard_block(const Workload &workload, const Parallel &parallel, const Block &block) {
  Shard sum;
  for (const TensorGroup &tensor : block.tensors) {
    const TensorShard shard = shard_tensor(workload, parallel, &block, tensor);
    const int64_t bytes = shard_bytes(workload, tensor, shard);
    sum.bytes = checked_add(sum.bytes, bytes);
    if (tensor.role == Role::expert && workload.format_of(tensor).family == Quant::mxfp4) {
      sum.padding =
          checked_add(sum.padding, shard_bytes(workload, tensor, pad_mxfp4(workload, block, tensor, shard)) - bytes);
    }
  }
  return sum;
}

EndShards shard_ends(const Workload &workload, const Parallel &parallel) {
  const Model &model = workload.model();
  EndShards ends{sum_shards(workload, parallel, model.input), sum_shards(workload, parallel, model.output),
                 sum_shards(workload, parallel, model.towers)};
  if (model.tied_embedding && parallel.pp > 1) {
    const auto embedding = std::ranges::find(model.input, Role::embedding, &TensorGroup::role);
    if (embedding != model.input.end())
      ends.last = checked_add(ends.last, sum_shards(workload, parallel, {embedding, 1}));
  }
  return ends;
}

int64_t rotary_table_bytes(const Workload &workload) {
  const double factor = workload.options().rope_factor.value_or(1);
  int64_t bytes = 0;
  for (const RotaryTable &table : workload.model().rotary_tables) {
    const int64_t positions = checked_integer(static_cast<double>(table.positions) * factor);
    bytes = checked_add(bytes, checked_mul(positions, table.width, workload.element_bytes()));
  }
  return bytes;
}

int64_t least_weight_bytes(const Workload &workload) {
  const Model &model = workload.model();
  if (workload.requantized()) return model.parameters / 2;
  // A float32 checkpoint may load in half its size.
  return model.dtype == ModelDtype::float32 ? model.weight_bytes / 2 : model.weight_bytes;
}

}  // namespace accelplan
