#pragma once

#include <cstdint>
#include <span>

#include "engine/workload.hpp"

// What one rank holds of a model's weights.
namespace accelplan {

struct Shard {
  int64_t bytes = 0;    // as stored
  int64_t padding = 0;  // that the engine adds to MXFP4 experts
};

// `count` tensors of this shape, on the fullest rank.
struct TensorShard {
  int64_t outputs = 0, inputs = 0, count = 0;
};

// `block` is null outside the decoder layers.
TensorShard shard_tensor(const Workload &workload, const Parallel &parallel, const Block *block,
                         const TensorGroup &tensor);
int64_t shard_bytes(const Workload &workload, const TensorGroup &tensor, const TensorShard &shard);

Shard shard_block(const Workload &workload, const Parallel &parallel, const Block &block);

// Outside the decoder layers: what the first stage, the last stage and every stage hold.
struct EndShards {
  int64_t first = 0, last = 0, towers = 0;
};
EndShards shard_ends(const Workload &workload, const Parallel &parallel);

int64_t rotary_table_bytes(const Workload &workload);

// Fewer bytes than any mesh needs over all its ranks, for ruling meshes out cheaply.
int64_t least_weight_bytes(const Workload &workload);

}  // namespace accelplan
