#include "commands.hpp"

namespace cli {
namespace {

std::string describe_model_cache(const Json &cache) {
  std::string text = format("{} {}", cache["layers"].integer(), cache["kind"].text());
  if (cache["window"]) text += format(" ({} tokens)", format_count(cache["window"].integer()));
  if (cache["state_elements"])
    text += format(" ({} values a sequence)", format_count(cache["state_elements"].integer()));
  return text;
}

void print_model(const Json &model) {
  const auto line = [](std::string_view label, const std::string &text) {
    print_wrapped(format("  {:<12}", label), text);
  };
  print("{}\n", styled(Style::bold, model["name"].shown()));
  if (model["source"]) line("Source", model["source"].shown());
  if (model["architecture"]) line("Class", model["architecture"].shown());

  const int64_t parameters = model["parameters"].integer();
  const int64_t active = model["active_parameters"].integer();
  line("Parameters",
       format_count(parameters) + (active < parameters ? format(" ({} active)", format_count(active)) : ""));
  const std::string dtype = model["dtype"].shown();
  line("Weights", format("{}, {}", format_gib(model["weight_bytes"].integer()),
                         model["quantization"] ? format("{} and {}", model["quantization"].shown(), dtype) : dtype));

  if (model["layers"]) {
    std::vector<std::string> caches;
    for (const Json &cache : model["caches"].items()) caches.push_back(describe_model_cache(cache));
    line("Layers", format_count(model["layers"].integer()) + (caches.empty() ? "" : "; caches: " + joined(caches)));
  }
  if (const Json bytes = model["kv_bytes_per_token"])
    line("KV cache", format_count(bytes.integer()) + " bytes a token, in 16 bits");
  line("Context", model["max_context"] ? format_count(model["max_context"].integer()) + " tokens" : "not stated");
  if (!model["exact"].boolean()) line("Inexact", "some of these figures are estimates");
  for (const Json &assumption : model["assumptions"].items()) line("Note", assumption.shown());
}

}  // namespace

int run_model(const Arguments &arguments) {
  return answer(arguments, string_from(accelplan_model_to_json, load_model(arguments).get()), print_model);
}

}  // namespace cli
