#include "serve/cache.hpp"

#include <algorithm>

#include "base/checked.hpp"

namespace accelplan {
namespace {

bool is_windowed(CacheKind kind) { return kind == CacheKind::sliding || kind == CacheKind::chunked; }

int64_t cache_bytes_on_rank(const Workload &workload, int64_t tp, const Cache &cache) {
  if (cache.kind == CacheKind::latent) return checked_mul(cache.head_dim, workload.cache_element_bytes());
  if (cache.kind != CacheKind::recurrent) {
    return checked_mul(2, ceil_div(cache.kv_heads, tp), cache.head_dim, workload.cache_element_bytes());
  }
  // SGLang keeps states in float32 whatever the model's dtype.
  const bool wide_state =
      cache.state_dtype == ModelDtype::float32 || workload.engine().sizing == PoolSizing::static_fraction;
  return checked_add(checked_mul(ceil_div(cache.conv_width, tp), std::max<int64_t>(0, cache.conv_kernel - 1),
                                 workload.element_bytes()),
                     checked_mul(ceil_div(cache.state_elements, tp), wide_state ? 4 : workload.element_bytes()));
}

}  // namespace

void CacheLayout::lay_out(const Workload &workload, const Parallel &parallel, const Tuning &tuning,
                          std::span<const int64_t> counts) {
  const Model &model = workload.model();
  const EngineProfile &engine = workload.engine();
  kinds_.clear();
  uses_.clear();
  state_bytes_ = 0;
  for (size_t block = 0; block < model.blocks.size(); ++block) {
    if (counts[block] == 0) continue;
    for (const Cache &cache : model.blocks[block].caches) {
      const Kind kind{cache.kind, cache_bytes_on_rank(workload, parallel.tp, cache), cache.window};
      auto same = std::ranges::find_if(kinds_, [&](const Kind &k) {
        return k.kind == kind.kind && k.bytes == kind.bytes && k.window == kind.window;
      });
      if (same == kinds_.end()) same = kinds_.insert(same, kind);
      same->layers += counts[block];
      uses_.push_back({block, static_cast<size_t>(same - kinds_.begin())});
      if (kind.kind == CacheKind::recurrent) state_bytes_ = std::max(state_bytes_, kind.bytes);
    }
  }

  by_token_ = engine.sizing == PoolSizing::static_fraction;
  block_size_ = tuning.block_size;
  state_slots_ = engine.state_slots;
  tokens_in_flight_ = checked_mul(tuning.batched_tokens, engine.batches_in_flight ? parallel.pp + 1 : 1);
  window_share_ = starts_with_any(model.architecture, engine.window_pool_architectures) ? engine.window_pool_share : 1;
  state_share_ = by_token_ && has_recurrent_state() ? engine.state_pool_ratio / (1 + engine.state_pool_ratio) : 0;
  if (!by_token_ && !is_empty()) deal_into_groups(workload, tuning.block_size);
}

// Every group has the same number of layers and the same page, so that any block can serve any group.
void CacheLayout::deal_into_groups(const Workload &workload, int64_t block_size) {
  int64_t fewest = INT64_MAX, most = 0, token_bytes = 0;
  for (const Kind &kind : kinds_) {
    fewest = std::min(fewest, kind.layers);
    most = std::max(most, kind.layers);
    if (kind.kind != CacheKind::recurrent) token_bytes = std::max(token_bytes, kind.bytes);
  }
  if (has_recurrent_state() && token_bytes > 0) {
    // Attention's blocks grow until a page holds a recurrent state.
    constexpr int64_t kLatentKernelTokens = 128;
    const int64_t step = workload.has_latent_cache() ? std::max(block_size, kLatentKernelTokens) : block_size;
    block_size = round_up(ceil_div(state_bytes_, token_bytes), step);
  }
  page_bytes_ = token_bytes > 0 ? checked_mul(block_size, token_bytes) : state_bytes_;
  const int64_t group_layers = 2 * most < 3 * fewest ? most : fewest;
  for (Kind &kind : kinds_) {
    kind.groups = ceil_div(kind.layers, group_layers);
    kind.block_tokens = page_bytes_ / std::max<int64_t>(1, kind.bytes);
  }
}

int64_t CacheLayout::layers_of(size_t kind, std::span<const int64_t> counts) const {
  int64_t layers = 0;
  for (const Use &use : uses_) layers += use.kind == kind ? counts[use.block] : 0;
  return layers;
}

int64_t CacheLayout::block_bytes(std::span<const int64_t> counts) const {
  int64_t bytes = 0;
  for (size_t i = 0; i < kinds_.size(); ++i) {
    const Kind &kind = kinds_[i];
    const int64_t layers = layers_of(i, counts);
    if (!by_token_) {
      bytes = std::max(bytes, checked_mul(ceil_div(layers, kind.groups), page_bytes_));
    } else if (kind.kind != CacheKind::recurrent) {
      const double share = is_windowed(kind.kind) ? window_share_ : 1;
      bytes = checked_add(bytes,
                          checked_integer(share * static_cast<double>(checked_mul(layers, kind.bytes, block_size_))));
    }
  }
  return bytes;
}

int64_t CacheLayout::separate_state_bytes(std::span<const int64_t> counts) const {
  int64_t bytes = 0;
  for (size_t i = 0; by_token_ && i < kinds_.size(); ++i) {
    if (kinds_[i].kind != CacheKind::recurrent) continue;
    bytes = checked_add(bytes, checked_mul(layers_of(i, counts), kinds_[i].bytes, state_slots_));
  }
  return bytes;
}

int64_t CacheLayout::blocks_per_sequence(int64_t context) const {
  if (by_token_) return is_empty() ? 0 : ceil_div(context, block_size_);
  int64_t blocks = 0;
  for (const Kind &kind : kinds_) {
    const auto holding = [&](int64_t tokens) { return ceil_div(tokens, kind.block_tokens); };
    int64_t each = 0;
    switch (kind.kind) {
      case CacheKind::full:
      case CacheKind::latent: each = holding(context); break;
      // A window need not start on a block's edge, hence one more.
      case CacheKind::sliding:
        each = holding(std::min(checked_add(kind.window - 1, tokens_in_flight_), context)) + 1;
        break;
      case CacheKind::chunked: each = holding(std::min(checked_add(kind.window, tokens_in_flight_), context)); break;
      case CacheKind::cross: each = holding(kind.window > 0 ? kind.window : context); break;
      case CacheKind::recurrent: each = state_slots_; break;
    }
    blocks = checked_add(blocks, checked_mul(kind.groups, each));
  }
  return blocks;
}

int64_t CacheLayout::bytes_read(std::span<const int64_t> counts, int64_t length) const {
  int64_t bytes = 0;
  for (size_t i = 0; i < kinds_.size(); ++i) {
    const Kind &kind = kinds_[i];
    int64_t tokens = is_windowed(kind.kind) ? std::min(length, kind.window) : length;
    if (kind.kind == CacheKind::cross && kind.window > 0) tokens = kind.window;
    if (kind.kind == CacheKind::recurrent) tokens = 1;
    bytes = checked_add(bytes, checked_mul(layers_of(i, counts), kind.bytes, tokens));
  }
  return bytes;
}

}  // namespace accelplan
