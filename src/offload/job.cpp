#include "offload/job.hpp"

#include "base/checked.hpp"
#include "base/text.hpp"
#include "model/quantization/pattern.hpp"

namespace accelplan {
namespace {

constexpr int64_t kStateBytes = 4;
constexpr int64_t kMatchingBudget = int64_t{1} << 26;

int64_t tensor_bytes(const TensorGroup &tensor) {
  return checked_mul(stored_bytes(tensor.format, tensor.outputs, tensor.inputs, 0), tensor.count);
}

const GgmlType &cache_type(std::string_view name) {
  return ggml_type(name == "auto" ? "F16" : name == "bfloat16" ? "BF16" : name);
}

bool keeps_window(const Cache &cache) { return cache.kind == CacheKind::sliding || cache.kind == CacheKind::chunked; }
int64_t value_dim(const Cache &cache) {
  return cache.kind == CacheKind::latent ? 0 : cache.value_dim > 0 ? cache.value_dim : cache.head_dim;
}
int64_t key_dim(const Cache &cache) {
  return cache.kind == CacheKind::latent ? cache.head_dim : 2 * cache.head_dim - value_dim(cache);
}

void widen_cost(CacheCost &cost, const CacheCost &other) {
  cost = {std::max(cost.full, other.full), std::max(cost.window, other.window), std::max(cost.state, other.state)};
}

}  // namespace

void TensorSum::add(const TensorGroup &tensor) {
  const int64_t size = tensor_bytes(tensor);
  add({size, tensor.role == Role::expert ? size : 0, size});
}

void TensorSum::add(const TensorSum &other) {
  bytes = checked_add(bytes, other.bytes);
  routed += other.routed;
  second = std::max({second, other.second, std::min(largest, other.largest)});
  largest = std::max(largest, other.largest);
}

void Widths::widen(const Widths &other) {
  feed_forward = std::max(feed_forward, other.feed_forward);
  attention = std::max(attention, other.attention);
  heads = std::max(heads, other.heads);
  widen_cost(cache, other.cache);
  widen_cost(unpacked, other.unpacked);
  borrows_cache |= other.borrows_cache;
}

OffloadJob::OffloadJob(const Model &gguf, const Options &options, const ReleaseChoice &choice)
    : model(gguf),
      options(options),
      engine(static_cast<const LlamaCpp &>(*choice.release)),
      concurrency(options.concurrency.value_or(1)),
      sequences(options.max_seqs.value_or(concurrency)),
      batch(options.max_batched_tokens.value_or(engine.batched_tokens)),
      key_type(cache_type(name_of(options.kv_dtype.value_or(KvDtype::automatic)))),
      value_type(options.kv_value_dtype ? cache_type(name_of(*options.kv_value_dtype)) : key_type),
      has_flash_attention(options.flash_attention.value_or(true)) {
  if (sequences < concurrency || sequences > engine.most_slots) {
    fail(Status::invalid_argument, "bad_option", "{} must be from {} to {} for {}, not {}",
         options.max_seqs ? "max-seqs" : "concurrency", options.max_seqs ? concurrency : 1, engine.most_slots,
         engine.title, sequences);
  }
  for (const Block &block : model.blocks) {
    has_experts |= block.experts > 0;
    for (const Cache &cache : block.caches) {
      has_states |= cache.kind == CacheKind::recurrent;
      has_full_ |= cache.kind == CacheKind::full || cache.kind == CacheKind::latent;
      if (keeps_window(cache)) window_ = std::max(window_, cache.window);
      widest_values_ = std::max(widest_values_, checked_mul(cache.kv_heads, value_dim(cache)));
    }
  }
  add_slots();
  if (options.host_tensors) match_host_tensors();
  for (const TensorGroup &tensor : model.towers) projector_bytes = checked_add(projector_bytes, tensor_bytes(tensor));
}

void OffloadJob::add_slots() {
  std::vector<Slot> kinds;
  for (const Block &block : model.blocks) {
    Slot &slot = kinds.emplace_back(Slot{.block = &block, .widths = widths_of(block)});
    for (const TensorGroup &tensor : block.tensors) {
      slot.all.add(tensor);
      if (tensor.role == Role::expert) slot.matched_or_routed.add(tensor);
    }
  }
  for (const uint16_t index : model.layers) slots.push_back(kinds[index]);
  slots.resize(slots.size() + model.prediction.layers.size() + 1);
  for (const TensorGroup &tensor : model.output) slots.back().all.add(tensor);
  for (const TensorGroup &tensor : model.input) {
    if (tensor.role != Role::embedding) {
      slots.front().all.add(tensor);
      continue;
    }
    embedding_bytes = checked_add(embedding_bytes, tensor_bytes(tensor));
    if (tensor.name.starts_with("per_layer")) input_width = tensor.inputs;
    if (!model.tied_embedding || !tensor.name.starts_with("token_embd.")) continue;
    tied_bytes = tensor_bytes(tensor);
    if (std::ranges::count(engine.loads_tied_twice, model.architecture) == 0) shared_bytes = tied_bytes;
    slots.back().all.add(tensor);
  }
}

// The counts are of the tensors that are alive at the peak of each part.
Widths OffloadJob::widths_of(const Block &block) const {
  const int64_t routed =
      checked_mul(block.experts_per_token, std::max(checked_mul(3, block.expert_width), 2 * model.hidden));
  Widths widths{.feed_forward = checked_add(std::max(checked_mul(3, block.mlp_width), routed), 3 * model.hidden),
                .heads = block.heads,
                .borrows_cache = model.generates && block.heads > 0 && block.caches.empty()};
  int64_t query_dim = block.head_dim;
  for (const Cache &cache : block.caches) {
    if (cache.kind == CacheKind::recurrent) {
      const int64_t convolved = checked_mul(cache.conv_width, std::max<int64_t>(0, cache.conv_kernel - 1));
      widths.cache.state = checked_mul(checked_add(convolved, cache.state_elements), kStateBytes);
      widths.feed_forward =
          std::max(widths.feed_forward, checked_add(checked_mul(3, cache.conv_width), 3 * model.hidden));
      continue;
    }
    if (cache.kind == CacheKind::latent) query_dim = cache.head_dim;
    const int64_t keys = checked_mul(cache.kv_heads, key_dim(cache));
    // Without flash attention the values are stored turned round, as wide as the widest layer's.
    const int64_t values =
        has_flash_attention || value_dim(cache) == 0 ? cache.kv_heads * value_dim(cache) : widest_values_;
    const auto kind = keeps_window(cache) ? &CacheCost::window : &CacheCost::full;
    widths.cache.*kind = checked_add(
        widths.cache.*kind, cache.is_in_bytes ? keys + values : key_type.bytes(keys) + value_type.bytes(values));
    if (!has_flash_attention) continue;
    widths.unpacked.*kind =
        checked_mul(2, (key_type.is_quantized() ? keys : 0) + (value_type.is_quantized() ? values : 0));
  }
  widths.attention = checked_mul(2, checked_add(model.hidden, checked_mul(block.heads, query_dim)));
  return widths;
}

void OffloadJob::match_host_tensors() {
  std::vector<Pattern> patterns;
  for (const std::string_view text : split(*options.host_tensors, ',')) {
    if (!text.empty()) patterns.emplace_back(format(".*(?:{})", text), text);
  }
  int64_t budget = kMatchingBudget;
  const auto match = [&](Slot &slot, std::string_view start, const TensorGroup &tensor) {
    const std::string name = format("{}{}", start, tensor.name);
    if (std::ranges::none_of(patterns, [&](const Pattern &pattern) { return pattern.matches(name, budget); })) return;
    slot.matched.add(tensor);
    if (tensor.role != Role::expert || slot.block == nullptr) slot.matched_or_routed.add(tensor);
  };
  for (size_t layer = 0; layer < model.layers.size(); ++layer) {
    for (const TensorGroup &tensor : slots[layer].block->tensors) match(slots[layer], format("blk.{}.", layer), tensor);
  }
  for (const TensorGroup &tensor : model.output) match(slots.back(), "", tensor);
  for (const TensorGroup &tensor : model.input) {
    if (tensor.role != Role::embedding) match(slots.front(), "", tensor);
    if (model.tied_embedding && tensor.name.starts_with("token_embd.")) match(slots.back(), "", tensor);
  }
}

int64_t OffloadJob::pool_tokens(int64_t context) const {
  return is_unified() ? round_up(context * concurrency, kCellMultiple) : round_up(context, kCellMultiple) * concurrency;
}

Cells OffloadJob::cells_at(int64_t context) const {
  const int64_t streams = is_unified() ? 1 : concurrency, all = pool_tokens(context) / streams;
  const int64_t tokens = std::min(batch, all * streams);
  const int64_t kept = round_up(std::min(all, window_ * (sequences / streams) + tokens), kCellMultiple);
  return {context, has_full_ ? all : 0, window_ == 0 ? 0 : options.swa_full == true ? all : kept, streams, tokens};
}

int64_t OffloadJob::bytes_of(const CacheCost &cost, const Cells &cells) const {
  return checked_add(checked_mul(cost.full, cells.full, cells.streams),
                     checked_mul(cost.window, cells.window, cells.streams), checked_mul(cost.state, sequences));
}

std::string OffloadJob::why_unsupported() const {
  if (value_type.is_quantized() && !has_flash_attention) return "a quantized cache of values needs flash attention";
  for (const Block &block : model.blocks) {
    for (const Cache &cache : block.caches) {
      if (cache.kind == CacheKind::latent && &key_type != &value_type) {
        return "latent attention needs one type for the cache's keys and values";
      }
      if (!has_flash_attention || (key_dim(cache) % key_type.block == 0 && value_dim(cache) % value_type.block == 0))
        continue;
      return format("a quantized cache comes in blocks of {}, and this model's heads are {} wide",
                    std::max(key_type.block, value_type.block), key_dim(cache));
    }
  }
  return {};
}

}  // namespace accelplan
