#include "model/inventory.hpp"

#include <algorithm>
#include <tuple>

#include "base/checked.hpp"

namespace accelplan {
namespace {

constexpr int64_t kBufferBytes = 4;

template <typename Measure>
int64_t sum_over_caches(const Model &model, const Measure &measure) {
  int64_t sum = 0;
  for (const uint16_t index : model.layers) {
    for (const Cache &cache : model.blocks[index].caches) sum = checked_add(sum, measure(cache));
  }
  return sum;
}

}  // namespace

void merge_equal_tensors(std::vector<TensorGroup> &tensors) {
  const auto traits = [](const TensorGroup &t) {
    return std::tie(t.outputs, t.inputs, t.role, t.split, t.is_linear, t.is_buffer, t.format);
  };
  std::vector<TensorGroup> merged;
  for (TensorGroup &tensor : tensors) {
    const auto same = std::ranges::find(merged, traits(tensor), traits);
    if (same == merged.end()) {
      merged.push_back(std::move(tensor));
    } else {
      same->count = checked_add(same->count, tensor.count);
    }
  }
  tensors = std::move(merged);
}

void add_up(Model &model) {
  model.parameters = model.active_parameters = model.weight_bytes = 0;
  const auto add = [&](const std::vector<TensorGroup> &tensors, int64_t copies, const Block *block) {
    for (const TensorGroup &t : tensors) {
      const int64_t count = checked_mul(t.count, copies);
      const int64_t each =
          stored_bytes(t.format, t.outputs, t.inputs, t.is_buffer ? kBufferBytes : bytes_of(model.dtype));
      model.weight_bytes = checked_add(model.weight_bytes, checked_mul(each, count));
      if (t.is_buffer) continue;
      const int64_t all = checked_mul(t.outputs, t.inputs, count);
      const bool is_routed = t.role == Role::expert && block != nullptr && block->experts > 0;
      model.parameters = checked_add(model.parameters, all);
      model.active_parameters += is_routed ? all / block->experts * block->experts_per_token : all;
    }
  };
  for (const auto *tensors : {&model.input, &model.output, &model.towers}) add(*tensors, 1, nullptr);
  std::vector<int64_t> copies(model.blocks.size());
  for (const uint16_t index : model.layers) ++copies[index];
  for (size_t i = 0; i < copies.size(); ++i) add(model.blocks[i].tensors, copies[i], &model.blocks[i]);
}

int64_t kv_bytes_per_token(const Model &model) {
  return sum_over_caches(model, [](const Cache &cache) -> int64_t {
    if (cache.kind == CacheKind::recurrent || cache.kind == CacheKind::cross) return 0;
    return checked_mul(cache.kind == CacheKind::latent ? 1 : 2 * cache.kv_heads, cache.head_dim, 2);
  });
}

int64_t state_elements_per_sequence(const Model &model) {
  return sum_over_caches(model, [](const Cache &cache) {
    return checked_add(checked_mul(cache.conv_width, cache.conv_kernel), cache.state_elements);
  });
}

}  // namespace accelplan
