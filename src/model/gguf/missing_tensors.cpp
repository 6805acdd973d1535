#include "model/gguf/missing_tensors.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "model/gguf/caches.hpp"

namespace accelplan {
namespace {

// Starts of names. A layer with the first has one of the others.
struct TensorRule {
  std::string_view present, needed, instead = needed;
};
constexpr TensorRule kTensorRules[] = {
    {"ffn_norm.", "ffn_down"},
    {"ffn_gate_inp.", "ffn_down_exps.", "ffn_down.0."},
    {"ffn_up.", "ffn_down."},
    {"ffn_down.", "ffn_up."},
    {"ffn_up_exps.", "ffn_down_exps."},
    {"ffn_down_exps.", "ffn_up_exps.", "ffn_gate_up_exps."},
    {"attn_k.", "attn_q."},
    {"attn_v.", "attn_k."},
    {"attn_q.", "attn_output."},
    {"ssm_conv1d.", "ssm_out."},
};

// Empty when nothing is.
std::string_view missing_from(const Block &block, bool feeds_forward) {
  for (const auto &[present, needed, instead] : kTensorRules) {
    if (has_tensor(block, present) && !has_tensor(block, needed) && !has_tensor(block, instead))
      return needed.substr(0, needed.find('.'));
  }
  if (block.heads == 0) return {};
  if (!has_tensor(block, "attn_output.")) return "attn_output";
  return feeds_forward && !has_tensor(block, "ffn_down") ? "ffn_down" : "";
}

[[noreturn]] void fail_lacking(std::string_view what) {
  fail(Status::parse, "missing_tensor",
       "the file lacks {}, so llama.cpp would not load it; convert or download it again", what);
}

}  // namespace

void refuse_missing_tensors(const Model &model, const GgufHeader &header) {
  const auto is_empty = [](const Block &block) { return block.tensors.empty(); };
  // An architecture that we do not know may name its tensors in other ways.
  if (!model.exact && std::ranges::all_of(model.blocks, is_empty)) return;
  for (size_t layer = 0; layer < model.blocks.size(); ++layer) {
    const Block &block = model.blocks[layer];
    // A pruned or hybrid model lists a size for each layer, with 0 for a part that it skips.
    const auto skips = [&](std::string_view name) {
      const std::string key = format("{}.{}", model.architecture, name);
      return header.count(key, layer) == 0 && header.find(key)->is_list;
    };
    const bool feeds_forward = !skips("feed_forward_length");
    if (is_empty(block) && (feeds_forward || !skips("attention.head_count")))
      fail_lacking(format("every tensor of layer {} (blk.{}), of its {} layers", layer, layer, model.blocks.size()));
    if (const std::string_view name = model.exact ? missing_from(block, feeds_forward) : ""; !name.empty())
      fail_lacking(format("the tensor blk.{}.{}", layer, name));
  }
  if (model.exact && model.vocabulary == 0) fail_lacking("the tensor token_embd");
}

}  // namespace accelplan
