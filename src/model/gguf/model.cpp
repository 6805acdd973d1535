#include "model/gguf/model.hpp"

#include <algorithm>

#include "base/checked.hpp"
#include "base/limits.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "model/gguf/caches.hpp"
#include "model/gguf/files.hpp"
#include "model/gguf/missing_tensors.hpp"

namespace accelplan {
namespace {

// By the start of a name; the first that matches.
constexpr std::pair<std::string_view, Role> kGgufRoles[] = {{"token_embd.", Role::embedding},
                                                            {"per_layer_token_embd.", Role::embedding},
                                                            {"position_embd.", Role::embedding},
                                                            {"token_types.", Role::embedding},
                                                            {"output.", Role::head},
                                                            {"ffn_gate_inp", Role::router},
                                                            {"ffn_", Role::mlp},
                                                            {"attn_", Role::attention},
                                                            {"ssm_", Role::mixer},
                                                            {"shortconv.", Role::mixer},
                                                            {"time_mix_", Role::mixer}};
// Of the tensors outside the layers, those that go with the first layer, and those of a projector in the same file.
constexpr std::string_view kBeforeLayers[] = {"rope_", "per_layer_", "token_embd_norm."};
constexpr std::string_view kOfTowers[] = {"v.", "a.", "mm."};

bool starts_as(std::string_view name, std::span<const std::string_view> starts) {
  return std::ranges::any_of(starts, [&](std::string_view start) { return name.starts_with(start); });
}

bool is_projector(const GgufHeader &header) { return header.text("general.architecture") == "clip"; }

// In their order. Refuses a set that is not whole.
std::vector<const GgufHeader *> whole_shards(const GgufHeaders &headers) {
  std::vector<const GgufHeader *> shards;
  for (const auto &header : headers) {
    if (!is_projector(*header)) shards.push_back(header.get());
  }
  if (shards.empty()) {
    fail_at({headers[0]->file}, Status::invalid_argument, "no_model",
            "this is a projector; name the model's own file, and give this one as its projector");
  }
  const auto number_of = [](const GgufHeader *shard) { return shard->count("split.no").value_or(0); };
  std::ranges::stable_sort(shards, {}, number_of);
  const GgufHeader &first = *shards[0];
  const int64_t count = std::max<int64_t>(1, first.count("split.count").value_or(1));
  int64_t present = 0, tensors = 0;
  for (const GgufHeader *shard : shards) {
    if (number_of(shard) < present || present == count) {
      fail_at({shard->file}, Status::invalid_argument, "duplicate",
              "this is neither a further shard of {} nor a projector", quote(first.file));
    }
    if (number_of(shard) == present) ++present;
    tensors += std::ssize(shard->tensors);
  }
  if (present < count) {
    fail_at({first.file}, Status::not_found, "missing_shard",
            "shard {} of {} is missing; shards lie in one folder, named as in NAME-00001-of-{:05}.gguf", present + 1,
            count, count);
  }
  if (const auto listed = first.count("split.tensors.count"); count > 1 && listed && tensors != listed) {
    fail_at({first.file}, Status::parse, "missing_shard",
            "the shards hold {} tensors, and the model has {}; one may be of another download", tensors, *listed);
  }
  return shards;
}

void refuse_repeated_names(std::span<const GgufHeader *const> shards) {
  std::vector<std::string_view> names;
  for (const GgufHeader *shard : shards) {
    for (const GgufTensor &tensor : shard->tensors) names.emplace_back(tensor.name);
  }
  if (names.empty()) fail(Status::parse, "empty", "the file holds no tensors");
  std::ranges::sort(names);
  if (const auto twice = std::ranges::adjacent_find(names); twice != names.end()) {
    fail(Status::parse, "duplicate", "tensor {} is there twice", quote(*twice));
  }
}

// Removes "blk.N." from its name.
std::optional<int64_t> take_layer(GgufTensor &tensor) {
  constexpr std::string_view kStart = "blk.";
  const size_t end = tensor.name.find('.', kStart.size());
  if (!tensor.name.starts_with(kStart) || end == std::string::npos) return std::nullopt;
  const auto layer = parse_integer(std::string_view(tensor.name).substr(kStart.size(), end - kStart.size()));
  if (layer) tensor.name.erase(0, end + 1);
  return layer;
}

void make_layers(Model &model, const GgufHeader &first) {
  const std::string key = model.architecture + ".block_count";
  const int64_t count = first.count(key).value_or(0);
  if (count > limits::kLayers) {
    fail(Status::limit, "too_large", "{} gives {} layers, and a model may have at most {}", quote(key), count,
         limits::kLayers);
  }
  const int64_t ahead = first.count(model.architecture + ".nextn_predict_layers").value_or(0);
  if (count <= ahead) {
    model.exact = false;
    model.unplannable = format("by its {} it has no layers, so it is no language model", quote(key));
    model.assumptions.push_back(model.unplannable);
    return;
  }
  for (int64_t layer = 0; layer < count; ++layer) {
    Stack &stack = layer < count - ahead ? model : model.prediction;
    stack.layers.push_back(static_cast<uint16_t>(stack.blocks.size()));
    stack.blocks.emplace_back();
  }
}

void place_tensor(Model &model, GgufTensor stored) {
  const auto layer = model.layers.empty() ? std::nullopt : take_layer(stored);
  TensorGroup tensor = gguf_tensor(stored);
  const int64_t own = std::ssize(model.layers), all = own + std::ssize(model.prediction.layers);
  if (!layer) {
    const bool is_first = tensor.role == Role::embedding || starts_as(tensor.name, kBeforeLayers);
    (starts_as(tensor.name, kOfTowers) ? model.towers
     : is_first                        ? model.input
                                       : model.output)
        .push_back(std::move(tensor));
  } else if (*layer < 0 || *layer >= all) {
    fail(Status::parse, "bad_value", "a tensor is in layer {}, and the model has {} layers", *layer, all);
  } else {
    Block &block = *layer < own ? model.blocks[*layer] : model.prediction.blocks[*layer - own];
    block.tensors.push_back(std::move(tensor));
  }
}

void find_widths(Block &block, int64_t experts_per_token) {
  for (const TensorGroup &tensor : block.tensors) {
    if (!tensor.is_linear || !tensor.name.starts_with("ffn_down")) continue;
    if (tensor.role != Role::expert) {
      block.mlp_width = std::max(block.mlp_width, tensor.inputs);
    } else if (tensor.count > block.experts) {
      block.experts = tensor.count;
      block.experts_per_token = std::clamp<int64_t>(experts_per_token, 1, tensor.count);
      block.expert_width = tensor.inputs;
    }
  }
}

// The file's own word for its mix, or else the type that takes the most bytes.
std::string mix_name(std::span<const GgufHeader *const> shards) {
  const std::string_view stated = file_type_name(shards[0]->count("general.file_type").value_or(-1));
  if (!stated.empty()) return std::string(stated);
  std::map<std::string_view, double> bytes;
  for (const GgufHeader *shard : shards) {
    for (const GgufTensor &t : shard->tensors) {
      bytes[t.type->name] += static_cast<double>(t.type->bytes(t.row) * t.rows * t.matrices);
    }
  }
  return std::string(std::ranges::max_element(bytes, {}, [](const auto &entry) { return entry.second; })->first);
}

void read_positions(Model &model, const GgufHeader &first) {
  const auto key = [&](std::string_view name) { return format("{}.{}", model.architecture, name); };
  if (const auto longest = first.count(key("context_length")); longest > 0) model.max_context = longest;
  const GgufHeader::Value *base = first.find(key("rope.freq_base"));
  const std::string_view scaling = first.text(key("rope.scaling.type"));
  const bool is_plain = (scaling.empty() || scaling == "none") &&
                        first.find(key("rope.dimension_sections")) == nullptr &&
                        std::ranges::none_of(model.input, &TensorGroup::is_buffer);
  if (base == nullptr || base->numbers.empty() || !is_plain) return;
  model.rope_theta = base->numbers[0];
  model.unscaled_context = model.max_context;
}

Model model_of_shards(std::span<const GgufHeader *const> shards, const GgufHeader *projector) {
  const GgufHeader &first = *shards[0];
  refuse_repeated_names(shards);
  Model model;
  model.is_gguf = true;
  model.name = valid_utf8(gguf_stem(first.file));
  model.source = first.path;
  model.architecture = first.text("general.architecture");
  if (model.architecture.empty()) fail(Status::parse, "missing_key", "the file has no \"general.architecture\"");
  model.quantization = mix_name(shards);
  model.dtype = model.quantization == "BF16" ? ModelDtype::bfloat16 : ModelDtype::float16;
  model.hidden = first.count(model.architecture + ".embedding_length").value_or(0);
  make_layers(model, first);
  for (const GgufHeader *shard : shards) {
    for (const GgufTensor &tensor : shard->tensors) place_tensor(model, tensor);
  }
  if (projector != nullptr) {
    model.projector = projector->path;
    model.towers.clear();
    std::ranges::transform(projector->tensors, std::back_inserter(model.towers), gguf_tensor);
  }

  const auto embedding = std::ranges::find(model.input, "token_embd.weight", &TensorGroup::name);
  model.vocabulary = embedding != model.input.end() ? embedding->outputs : 0;
  const int64_t used = first.count(model.architecture + ".expert_used_count").value_or(1);
  for (Block &block : model.blocks) find_widths(block, used);
  read_positions(model, first);
  if (!model.layers.empty()) {
    add_gguf_caches(model, first);
    refuse_missing_tensors(model, first);
  }
  model.tied_embedding = model.generates && std::ranges::count(model.output, Role::head, &TensorGroup::role) == 0;
  add_up(model);
  // Every later use may then take these sums for granted.
  kv_bytes_per_token(model);
  state_elements_per_sequence(model);
  if (const int64_t unused = totals_of(model.prediction, model.dtype).weight_bytes; unused > 0) {
    model.assumptions.push_back(format(
        "the file holds {} more bytes that are not loaded: layers for speculative decoding", format_count(unused)));
  }
  return model;
}

}  // namespace

TensorGroup gguf_tensor(const GgufTensor &stored) {
  TensorGroup tensor{.name = stored.name, .outputs = stored.rows, .inputs = stored.row, .count = stored.matrices};
  tensor.format = stored.type->format();
  const auto *role =
      std::ranges::find_if(kGgufRoles, [&](const auto &row) { return stored.name.starts_with(row.first); });
  if (role != std::end(kGgufRoles)) tensor.role = role->second;
  if (tensor.role == Role::mlp && (contains(stored.name, "_exps.") || contains(stored.name, "_chexps."))) {
    tensor.role = Role::expert;
  }
  tensor.is_linear = stored.rows > 1 && stored.name.ends_with(".weight");
  tensor.is_buffer = stored.name.starts_with("rope_");
  return tensor;
}

Model model_from_gguf(const GgufHeaders &headers) {
  const auto shards = whole_shards(headers);
  const auto projector = std::find_if(headers.rbegin(), headers.rend(), [](auto &each) { return is_projector(*each); });
  try {
    return model_of_shards(shards, projector != headers.rend() ? projector->get() : nullptr);
  } catch (const Error &error) {
    throw error.at({shards[0]->file});
  }
}

}  // namespace accelplan
