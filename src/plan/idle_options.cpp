#include "plan/idle_options.hpp"

#include "base/text.hpp"

namespace accelplan {

std::vector<std::string> idle_option_warnings(const Plan &plan) {
  const Model &model = *plan.request.model;
  const Options &options = plan.request.options;
  std::vector<std::string> warnings;
  const auto warn_of = [&](std::string_view names, std::string_view why) {
    for (const std::string_view name : split_words(names)) {
      const auto value = option_text(options, name);
      if (value && value != "false" && value != "0") warnings.push_back(format("{} has no effect: {}", name, why));
    }
  };
  const auto lacks = [&](std::string_view part) { return format("{} has no {}", model.name, part); };
  if (plan.offload && plan.offload->device_slots.empty()) warn_of("gpu-layers cpu-moe host-tensors", "there is no GPU");
  if (plan.fits() && plan.group.mesh.server_dp() == 1) warn_of("dp-attention", "dp is 1");
  if (model.is_only_a_size()) return warnings;
  if (!has_experts(model)) warn_of("cpu-moe lora-experts quantize-experts", lacks("experts"));
  if (model.towers.empty())
    warn_of("images videos text-only replicate-encoders freeze-encoders", lacks("vision or audio encoder"));
  if (!has_cache(model, CacheKind::recurrent)) warn_of("state-dtype", lacks("recurrent state"));
  if (!has_cache(model, CacheKind::sliding) && !has_cache(model, CacheKind::chunked))
    warn_of("swa-full", lacks("sliding window"));
  return warnings;
}

}  // namespace accelplan
