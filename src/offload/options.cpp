#include "offload/options.hpp"

#include "base/text.hpp"
#include "serve/engines/llama_cpp.hpp"

namespace accelplan {
namespace {

constexpr std::string_view kOwnOptions[] = {"gpu-layers",   "cpu-moe",        "tensor-split",
                                            "host-tensors", "kv-value-dtype", "flash-attention",
                                            "swa-full",     "host-bandwidth", "display-memory"};
// Of the other options for serving, those that llama.cpp has a use for.
constexpr std::string_view kCommonOptions[] = {"concurrency", "kv-dtype",      "quant", "max-batched-tokens",
                                               "max-seqs",    "keep-defaults", "host",  "text-only"};

// "gpu-layers" or "quant Q4_K_M"; empty when all would suit another engine.
std::string own_setting(const Options &options) {
  if (options.quant && is_gguf_mix(*options.quant)) return format("quant {}", name_of(*options.quant));
  if (options.kv_dtype >= KvDtype::f16) return format("kv-dtype {}", name_of(*options.kv_dtype));
  std::string found;
  for_each_option(options, [&](const OptionSpec &spec, const auto &value) {
    if (value != std::remove_cvref_t<decltype(value)>{} && std::ranges::count(kOwnOptions, spec.name) > 0)
      found = spec.name;
  });
  return found;
}

bool has_no_other_engine(const Topology &topology, const Options &options) {
  if (topology.device_count() > 0) return is_from(topology.device(0).card(), "Apple");
  return options.host_memory || (topology.machines().size() == 1 && topology.machines().front().host_memory_bytes);
}

void refuse_other_options(const Options &options) {
  const auto refuse = [](std::string_view setting, std::string_view hint = "") {
    fail(Status::invalid_argument, "inapplicable_option", "{} does not apply to {}{}", setting, kGgufEngine, hint);
  };
  for_each_option(options, [&](const OptionSpec &spec, const auto &value) {
    if (value == std::remove_cvref_t<decltype(value)>{} || !spec.scopes.has_any({OptionScope::serving})) return;
    if (std::ranges::count(kOwnOptions, spec.name) + std::ranges::count(kCommonOptions, spec.name) == 0)
      refuse(spec.name);
  });
  if (options.quant && !is_gguf_mix(*options.quant)) {
    refuse(format("quant {}", name_of(*options.quant)), ", which takes a GGUF mix such as Q4_K_M");
  }
  if (const NamedTexts axes = unused_axes(options); !axes.empty()) {
    refuse(axes.front().first,
           ", which is planned by whole layers; pp sets the number of devices, and tensor-split their shares");
  }
  if (options.kv_dtype == KvDtype::fp8) refuse("kv-dtype fp8", "; its 8-bit cache is q8_0");
  if (options.goal.value_or(Goal::latency) != Goal::latency) {
    refuse(format("goal {}", name_of(*options.goal)), ", where the search is for the fastest placement");
  }
}

}  // namespace

NamedTexts unused_axes(const Options &options) {
  NamedTexts axes;
  for (const char *name : {"tp", "dp", "cp"}) {
    if (option_text(options, name).value_or("1") != "1") axes.emplace_back(name, "1");
  }
  if (options.expert_parallel == true) axes.emplace_back("expert-parallel", "false");
  return axes;
}

void refuse_offloading(const PlanRequest &request, std::string_view engine) {
  if (request.model->is_gguf) {
    fail(Status::unsupported, "other_format",
         "{} is a GGUF file, which is planned only for serving under {}, not for {}", request.model->name, kGgufEngine,
         engine);
  }
  if (const std::string setting = own_setting(request.options); !setting.empty()) {
    fail(Status::invalid_argument, "inapplicable_option", "{} does not apply to {}; it is for {}", setting, engine,
         kGgufEngine);
  }
}

bool is_offloaded(const PlanRequest &request) {
  const Options &options = request.options;
  if (options.engine && !equal_ignoring_case(split(*options.engine, '@').front(), kGgufEngine)) {
    refuse_offloading(request, choose_engine(options.engine).release->title);
    return false;
  }
  const bool is_own = options.engine || request.model->is_gguf || has_no_other_engine(*request.topology, options) ||
                      !own_setting(options).empty();
  if (is_own) refuse_other_options(options);
  return is_own;
}

std::vector<float> shares_of(const Options &options) {
  constexpr double kLargestShare = 1e30;
  std::vector<float> shares;
  if (!options.tensor_split) return shares;
  std::string text = *options.tensor_split;
  std::ranges::replace_if(text, [](char c) { return c == ',' || c == '/'; }, ' ');
  for (const std::string_view word : split_words(text)) {
    const double share = parse_real(word).value_or(-1);
    shares.push_back(share <= kLargestShare ? static_cast<float>(std::max(-1.0, share)) : -1);
  }
  if (shares.empty() || std::ranges::min(shares) < 0 || std::ranges::max(shares) == 0) {
    fail(Status::invalid_argument, "bad_option", "tensor-split must be a share for each device, such as 3,1, not {}",
         quote(*options.tensor_split));
  }
  return shares;
}

}  // namespace accelplan
