#include "model/gguf/caches.hpp"

#include "base/checked.hpp"
#include "base/lasting.hpp"
#include "base/text.hpp"
#include "profile/row.hpp"

namespace accelplan {
namespace {

// What llama.cpp knows of some architectures that their files do not say. docs/extending.md explains the keys.
struct GgufFamily {
  std::vector<std::string> names;
  int64_t period = 0, window = 0, own_caches = 0, only_with_layers = 0;
  bool full_first = false, chunked = false, lists_windows = false, generates = true;

  void read(Row &row) {
    row("names", names)("period", period)("window", window)("own_caches", own_caches)("full_first", full_first);
    row("only_with_layers", only_with_layers)("chunked", chunked)("lists_windows", lists_windows)("generates",
                                                                                                  generates);
  }
  bool has(std::string_view architecture) const {
    return std::ranges::any_of(names, [&](auto &line) { return is_word_of(architecture, line); });
  }
};

std::vector<GgufFamily> read_gguf_families() {
  std::vector<GgufFamily> families;
  lay_over(data_file("gguf", "architectures").root()["families"], families);
  return families;
}

class CacheReader {
 public:
  CacheReader(Model &model, const GgufHeader &header, const GgufFamily &family)
      : model_(model), header_(header), family_(family) {}

  void read() {
    const int64_t layers = std::ssize(model_.layers);
    const int64_t own = family_.own_caches > 0 ? family_.own_caches : layers - count("attention.shared_kv_layers");
    for (int64_t layer = 0; layer < layers; ++layer) {
      Block &block = model_.blocks[static_cast<size_t>(layer)];
      const bool is_recurrent = std::ranges::count(block.tensors, Role::mixer, &TensorGroup::role) > 0;
      if (is_recurrent) block.caches.push_back(state());
      if (is_recurrent && !has_tensor(block, "attn_output.")) continue;
      const int64_t heads = count("attention.head_count", layer);
      const int64_t kv_heads = find("attention.head_count_kv", layer).value_or(heads);
      if (heads == 0 || kv_heads == 0) continue;
      const Cache cache = attention(block, layer, heads, kv_heads);
      if (family_.generates && layer < own) block.caches.push_back(cache);
    }
  }

 private:
  std::string key(std::string_view name) const { return model_.architecture + '.' + std::string(name); }
  std::optional<int64_t> find(std::string_view name, int64_t layer = 0) const {
    return header_.count(key(name), static_cast<size_t>(layer));
  }
  int64_t count(std::string_view name, int64_t layer = 0) const { return find(name, layer).value_or(0); }

  // 0 for a layer that sees the whole context.
  int64_t window_of(int64_t layer) const {
    if (family_.period == 0 && !family_.lists_windows) return 0;
    if (family_.only_with_layers > 0 && family_.only_with_layers != std::ssize(model_.layers)) return 0;
    constexpr std::string_view kPattern = "attention.sliding_window_pattern";
    const GgufHeader::Value *pattern = header_.find(key(kPattern));
    const int64_t period = find(kPattern).value_or(family_.period);
    const bool slides = pattern != nullptr && pattern->is_list
                            ? count(kPattern, layer) != 0
                            : period > 0 && layer % period != (family_.full_first ? 0 : period - 1);
    return slides ? find("attention.sliding_window").value_or(family_.window) : 0;
  }

  Cache attention(Block &block, int64_t layer, int64_t heads, int64_t kv_heads) const {
    Cache cache{.kv_heads = kv_heads, .window = window_of(layer)};
    int64_t keys = find("attention.key_length").value_or(model_.hidden / heads);
    int64_t values = find("attention.value_length").value_or(model_.hidden / heads);
    if (cache.window > 0) {
      cache.kind = family_.chunked ? CacheKind::chunked : CacheKind::sliding;
      keys = find("attention.key_length_swa").value_or(keys);
      values = find("attention.value_length_swa").value_or(values);
    }
    block.heads = heads;
    block.kv_heads = kv_heads;
    block.head_dim = keys;
    if (count("attention.key_length_mla") > 0) {
      const int64_t index = has_tensor(block, "indexer.") ? count("attention.indexer.key_length") : 0;
      return {.kind = CacheKind::latent, .kv_heads = 1, .head_dim = keys * kv_heads + index, .index_bytes = 2 * index};
    }
    cache.head_dim = ceil_div(keys + values, 2);
    if (keys != values) cache.value_dim = values;
    return cache;
  }

  Cache state() const {
    const auto cache = [](int64_t width, int64_t kernel, int64_t elements) {
      return Cache{
          .kind = CacheKind::recurrent, .conv_width = width, .conv_kernel = kernel, .state_elements = elements};
    };
    const int64_t hidden = model_.hidden;
    if (const int64_t head = count("wkv.head_size")) {
      return cache(hidden, find("token_shift_count").value_or(2) + 1, hidden * head);
    }
    if (const int64_t kernel = count("shortconv.l_cache")) return cache(hidden, kernel, 0);
    const int64_t kernel = count("ssm.conv_kernel");
    if (const int64_t head = count("kda.head_dim")) {
      const int64_t inner = head * count("attention.head_count");
      return cache(checked_mul(3, inner), kernel, checked_mul(inner, head));
    }
    const int64_t inner = count("ssm.inner_size"), size = count("ssm.state_size");
    return cache(checked_add(inner, checked_mul(2, count("ssm.group_count"), size)), kernel, inner * size);
  }

  Model &model_;
  const GgufHeader &header_;
  const GgufFamily &family_;
};

}  // namespace

bool has_tensor(const Block &block, std::string_view start) {
  return std::ranges::any_of(block.tensors, [&](const TensorGroup &tensor) { return tensor.name.starts_with(start); });
}

void add_gguf_caches(Model &model, const GgufHeader &header) {
  const auto &families = lasting<read_gguf_families>();
  const auto known =
      std::ranges::find_if(families, [&](const GgufFamily &each) { return each.has(model.architecture); });
  const GgufFamily family = known != families.end() ? *known : GgufFamily{.lists_windows = true};
  if (known == families.end()) {
    model.exact = false;
    model.assumptions.push_back(
        format("the architecture {} is not known, so the weights are exact and the cache is a guess",
               quote(model.architecture)));
  }
  model.generates = family.generates;
  CacheReader(model, header, family).read();
}

}  // namespace accelplan
