#include "serve/command.hpp"

#include <algorithm>

#include "base/json_writer.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "serve/memory.hpp"
#include "serve/tuning.hpp"

namespace accelplan {
namespace {

// It replaces the config's whole rope setting, so it must repeat the base frequency.
std::string yarn_override(const Workload &workload) {
  const Model &model = workload.model();
  JsonWriter json;
  const auto write_members = [&] {
    json.key(workload.engine().rope_key).object([&] {
      json.field("rope_type", "yarn").field("factor", workload.options().rope_factor);
      json.field("original_max_position_embeddings", model.unscaled_context);
      if (workload.engine().rope_key == "rope_parameters") json.field("rope_theta", model.rope_theta);
    });
    json.field("max_position_embeddings", context_limit(model, workload.options()));
  };
  json.object([&] {
    if (model.text_config_key.empty()) return write_members();
    json.key(model.text_config_key).object(write_members);
  });
  return json.take();
}

// Those that the engine takes as the user gave them, with its own default where the user gave none.
NamedTexts given_settings(const Workload &workload) {
  const Options &options = workload.options();
  NamedTexts settings;
  for (const std::string_view name :
       {"dcp", "prefix-caching", "state-dtype", "max-graph-size", "images", "videos", "adapters"}) {
    if (auto text = option_text(options, name)) settings.emplace_back(name, std::move(*text));
  }
  const auto add = [&](std::string_view name, const auto &value) { settings.emplace_back(name, format("{}", value)); };
  if (options.cached_share > 0 && !options.prefix_caching && workload.kernels().has(Effect::caches_no_prefixes))
    add("prefix-caching", true);
  if (workload.role()) add("role", name_of(*workload.role()));
  if (options.text_only == true) add("text-only", true);
  if (options.replicate_encoders == true) add("replicate-encoders", true);
  if (options.kv_cache_size) add("kv-cache-size", *options.kv_cache_size);
  if (options.cpu_offload > 0) add("cpu-offload", static_cast<double>(*options.cpu_offload) / kGiB);
  if (options.adapters) {
    add("adapter-rank", workload.adapter_rank());
    add("adapter-targets", "all");
  }
  if (const auto &drafter = workload.drafter()) {
    add("speculate", name_of(drafter->method));
    if (options.draft) add("draft", options.draft_model->source.empty() ? *options.draft : options.draft_model->source);
    add("draft-tokens", drafter->tokens);
    add("draft-branches", 1);
    add("verified-tokens", drafter->tokens + 1);
  }
  return settings;
}

// Only what differs from the engine's own choice.
std::vector<std::string> engine_arguments(const Plan &plan, const Workload &workload, const Tuning &tuning) {
  const Engine &engine = workload.engine();
  const MeshAxes &mesh = plan.group.mesh;
  std::vector<std::string> words;
  const auto add = [&](std::string_view setting, const auto &value) {
    engine.dialect.write(words, setting, format("{}", value));
  };
  const int64_t grouped = workload.grouped_replicas(mesh);
  if (mesh.tp * grouped > 1) add("tp", mesh.tp * grouped);
  if (mesh.pp > 1) add("pp", mesh.pp);
  const int64_t dp = mesh.server_dp();
  if (dp > 1) add(grouped > 1 && engine.dialect.can_write("attention-dp") ? "attention-dp" : "dp", dp);
  if (grouped > 1) add("dp-attention", true);
  if (mesh.expert_parallel) add("expert-parallel", mesh.ep);
  add("context", plan.context);
  if (workload.needs_dtype_flag()) add("dtype", name_of(workload.dtype()));
  if (!workload.quantizer_at_load().empty()) add("quant", workload.quantizer_at_load());
  if (workload.has_fp8_cache()) add("kv-dtype", "fp8");
  if (workload.options().kv_dtype == KvDtype::bfloat16) add("kv-dtype", "bfloat16");
  if (workload.options().rope_factor.value_or(1) != 1) add("config-override", yarn_override(workload));

  const Tuning defaults = engine_defaults(workload, mesh, plan.group.stages.front().memory);
  if (tuning.utilization != defaults.utilization || engine.always_writes_utilization)
    add("utilization", tuning.utilization);
  // The engine derives each of these two from the other when only one is given.
  if (tuning.sequences != defaults.sequences || tuning.batched_tokens != defaults.batched_tokens) {
    add("max-seqs", tuning.sequences * grouped);
    add("max-batched-tokens", tuning.batched_tokens * grouped);
  }
  if (tuning.block_size != defaults.block_size) add("block-size", tuning.block_size);
  if (workload.is_eager()) add("eager", true);
  const NamedTexts given = given_settings(workload);
  for (const auto &[setting, value] : given) add(setting, value);
  engine.dialect.write_json(words, given);

  const int64_t machines = std::ssize(instances_holding(plan.topology(), plan.group.placement.devices)) / mesh.servers;
  if (engine.needs_ray(machines)) add("executor", "ray");
  if (engine.needs_ray(machines) && dp > 1) {
    add("replica-executor", "ray");
    add("local-replicas", std::max<int64_t>(1, dp / machines));
  }
  return words;
}

}  // namespace

JobSettings engine_settings(const Plan &plan, const Workload &workload, const Tuning &tuning) {
  const Engine &engine = workload.engine();
  JobSettings job{.arguments = engine_arguments(plan, workload, tuning),
                  .host = plan.request.options.host.value_or(kLoopback)};
  if (workload.needs_other_checkpoint()) {
    job.checkpoint_format = name_of(*workload.requantized());
  } else {
    job.model = workload.model().source;
    job.revision = workload.model().revision;
  }
  const std::vector<int64_t> layers = layers_of(plan.group.stages);
  for (int64_t stage = 0; stage < std::ssize(layers) && job.env.empty(); ++stage) {
    if (layers[stage] == stage_layers(workload.model(), std::ssize(layers), stage, engine.spare_layers)) continue;
    job.env.emplace_back(engine.partition_variable, join(layers, ","));
  }
  if (workload.role() == ServerRole::prefill) {
    job.env.insert(job.env.end(), engine.prefill_variables.begin(), engine.prefill_variables.end());
  }
  if (is_from(plan.group.accelerator, "AMD")) {
    job.env.insert(job.env.end(), engine.amd_variables.begin(), engine.amd_variables.end());
  }
  return job;
}

}  // namespace accelplan
