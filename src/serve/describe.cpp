// What a serving plan tells its reader beside the ledger.
#include <algorithm>

#include "base/checked.hpp"
#include "base/units.hpp"
#include "serve/command.hpp"
#include "serve/mesh_rules.hpp"
#include "serve/plan.hpp"
#include "serve/speed.hpp"

namespace accelplan {
namespace {

std::vector<std::string> engine_warnings(const Plan &plan, const Workload &workload, const ServingMemory &memory) {
  const Engine &engine = workload.engine();
  std::vector<std::string> warnings;
  const Version &version = plan.engine.number;
  if (const bool is_older = version < parse_version(engine.since); is_older || version > parse_version(engine.newest)) {
    warnings.push_back(format("{} {} is {} than any profile; this plan uses that of {}", engine.title,
                              plan.engine.version, is_older ? "older" : "newer",
                              is_older ? engine.since : engine.newest));
  }
  if (workload.needs_other_checkpoint()) {
    warnings.push_back(format("{} cannot quantize this checkpoint to {} as it loads; serve one that is stored that way",
                              engine.title, name_of(*workload.requantized())));
  }
  if (workload.dtype() == ModelDtype::float32 && !workload.options().dtype) {
    warnings.push_back(format("this card has no bfloat16 and {} refuses float16 for this model, so it loads in float32",
                              engine.title));
  }
  if (!plan.fits()) return warnings;
  if (workload.options().dp_attention == true && engine.experts_span_replicas && !workload.has_experts() &&
      plan.group.mesh.server_dp() > 1) {
    warnings.push_back(format("dp-attention has no effect: {}'s replicas share only experts, and {} has none",
                              engine.title, workload.model().name));
  }
  if (memory.may_fail_late()) {
    warnings.emplace_back(
        "CUDA graphs and warm-up may run out of memory after the KV cache is allocated; leave the utilization unset");
  }
  if (tp_crosses_machines(plan.group.mesh, plan.group.machines)) {
    warnings.emplace_back("tp crosses machines, so every layer waits for the network");
  }
  if (const auto plugin = text_named(engine.plugins, workload.quantization_method()); !plugin.empty()) {
    warnings.push_back(
        format("{} loads {} only with {} installed", engine.title, workload.quantization_method(), plugin));
  }
  if (engine.needs_ray(plan.group.machines)) {
    warnings.emplace_back("this release spans machines only through Ray, which the commands start; install it on each");
  }
  if (workload.model().has_own_code) {
    warnings.emplace_back(
        "the checkpoint ships code; if the engine asks for it, review it and add --trust-remote-code");
  }
  if (memory.lowered_sequences()) {
    warnings.push_back(
        format("max-seqs is lowered to {}: the cache has too few state blocks for the engine's default to start",
               memory.tuning().sequences));
  }
  if (workload.has_traffic() && !plan.traffic)
    warnings.emplace_back("the speed of this model on these cards is not known");
  if (workload.role()) warnings.push_back(engine.disaggregation_note);
  if (plan.group.mesh.servers > 1) {
    warnings.push_back(format(
        "the {} servers are separate, so put a load balancer in front of them, and pass a --host that it can reach",
        plan.group.mesh.servers));
  }
  if (ceil_div(workload.concurrency(), plan.group.mesh.dp) > memory.tuning().sequences) {
    warnings.push_back(
        format("a replica runs only {} sequences at once; the rest will wait", memory.tuning().sequences));
  }
  return warnings;
}

void resolve_options(Options &options, const Workload &workload, const Tuning &tuning) {
  options.concurrency = workload.concurrency();
  options.dtype = workload.dtype();
  options.kv_dtype = workload.has_fp8_cache() ? KvDtype::fp8 : options.kv_dtype.value_or(KvDtype::automatic);
  options.utilization = tuning.utilization;
  options.max_batched_tokens = tuning.batched_tokens;
  options.max_seqs = tuning.sequences;
  options.block_size = tuning.block_size;
  options.eager = workload.is_eager();
  if (options.adapters) options.adapter_rank = workload.adapter_rank();
  if (const auto &drafter = workload.drafter()) {
    options.speculate = drafter->method;
    options.draft_tokens = drafter->tokens;
  }
}

void add_capacity(PlanDetails &details, const Plan &plan, const ServingMemory &memory) {
  const Model &model = *plan.request.model;
  const auto limit = context_limit(model, plan.request.options);
  const auto concurrency_at = [&](int64_t length) {
    if (model.is_only_a_size()) return plan.max_concurrency.value_or(0);
    return memory.sequences_held(length) * static_cast<double>(plan.group.mesh.dp);
  };
  details.max_context = plan.max_context;
  details.max_concurrency = plan.max_concurrency;
  details.max_sequences = model.is_only_a_size() ? static_cast<int64_t>(concurrency_at(plan.context))
                                                 : memory.sequences_running(plan.context) * plan.group.mesh.dp;
  details.request_blocks = memory.cache().blocks_per_sequence(plan.context);
  details.block_bytes = std::ranges::max(memory.stages(), {}, &ServingStage::block_bytes).block_bytes;
  details.kv_needed_bytes = memory.needed_bytes(plan.group.slack.stage, plan.context);
  for (int64_t step = 1024, longest = limit.value_or(plan.context); step / 2 < longest; step *= 2) {
    details.capacity.emplace_back(std::min(step, longest), concurrency_at(std::min(step, longest)));
  }
}

}  // namespace

std::optional<Speed> serving_speed(const Plan &plan) {
  const RankGroup &group = plan.group;
  const Workload workload(plan);
  const ServingMemory memory(workload, group.mesh, group.ranks, group.is_linked, layers_of(group.stages));
  const auto speed = ServingSpeed::of(workload, memory, group.placement);
  return speed ? std::optional(speed->speed()) : std::nullopt;
}

PlanDetails describe_serving(const Plan &plan) {
  const RankGroup &group = plan.group;
  const Workload workload(plan);
  const ServingMemory memory(workload, group.mesh, group.ranks, group.is_linked, layers_of(group.stages));
  PlanDetails details = common_details(plan, Goal::devices, engine_warnings(plan, workload, memory));
  resolve_options(details.options, workload, memory.tuning());
  add_capacity(details, plan, memory);
  const auto speed = plan.fits() || plan.traffic ? ServingSpeed::of(workload, memory, group.placement) : std::nullopt;
  if (speed) details.speed = speed->speed();
  if (speed && plan.traffic && !plan.prefill) details.load_curve = speed->curve();
  details.job = engine_settings(plan, workload, memory.tuning());
  if (!workload.drafter()) details.assumptions.emplace_back("speculative decoding");
  if (!workload.options().adapters) details.assumptions.emplace_back("served adapters");
  if (workload.loads_encoders() && !workload.engine().profiles_encoders)
    details.assumptions.emplace_back("many images at once");
  if (workload.model().is_only_a_size()) details.assumptions.emplace_back("the KV cache");
  return details;
}

}  // namespace accelplan
