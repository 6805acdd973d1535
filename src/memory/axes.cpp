#include "memory/axes.hpp"

#include <algorithm>

namespace accelplan {

std::string MeshAxes::words() const {
  std::string words = format("tp {}", tp);
  for (const auto &[name, size] : {std::pair("cp", cp), {"pp", pp}, {"dp", dp}}) {
    if (size > 1) words += format(", {} {}", name, size);
  }
  return expert_parallel ? words + ", expert parallel" : words;
}

bool AxisSplit::divides(int64_t count, std::string_view what) const {
  return count % size == 0 || refuse_mesh(why, "{} {} does not divide {} ({})", axis, size, what, count);
}

bool AxisSplit::splits_heads(const Block &block, bool copies_kv_heads) const {
  if (!divides(block.heads, "the attention heads")) return false;
  if (!copies_kv_heads) return divides(block.kv_heads, "the KV heads");
  return block.kv_heads % size == 0 || size % block.kv_heads == 0 ||
         refuse_mesh(why, "{} {} neither divides the KV heads ({}) nor is a multiple of them", axis, size,
                     block.kv_heads);
}

bool AxisSplit::splits_mixer(const Block &block) const {
  return std::ranges::all_of(block.mixer_heads,
                             [&](int64_t heads) { return divides(heads, "a layer's further heads or groups"); });
}

bool AxisSplit::splits_layers(const Stack &stack) const {
  return size <= std::ssize(stack.layers) ||
         refuse_mesh(why, "{} {} is more than the layers ({})", axis, size, stack.layers.size());
}

bool has_cache(const Stack &stack, CacheKind kind) {
  return std::ranges::any_of(
      stack.blocks, [&](const Block &block) { return std::ranges::count(block.caches, kind, &Cache::kind) > 0; });
}

bool has_experts(const Stack &stack) {
  return std::ranges::any_of(stack.blocks, [](const Block &block) { return block.experts > 0; });
}

int64_t stage_layers(const Stack &stack, int64_t pp, int64_t stage, SpareLayers rule) {
  const int64_t layers = std::ssize(stack.layers), spare = layers % pp;
  const int64_t first = rule == SpareLayers::first ? 0 : pp - spare - (rule == SpareLayers::before_last ? 1 : 0);
  return layers / pp + (stage >= first && stage < first + spare ? 1 : 0);
}

}  // namespace accelplan
