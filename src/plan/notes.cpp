#include "plan/notes.hpp"

#include <algorithm>

#include "base/checked.hpp"
#include "base/units.hpp"
#include "engine/mesh_rules.hpp"

namespace accelplan {
namespace {

void warn_of_hardware(const Plan &plan, std::vector<std::string> &warnings) {
  const RankMemory &memory = plan.tightest_stage().memory;
  const std::string card = memory.accelerator != nullptr ? memory.accelerator->id : "these cards";
  const auto topology_warnings = plan.request.topology->warnings();
  warnings.assign(topology_warnings.begin(), topology_warnings.end());
  warnings.insert(warnings.end(), plan.hardware_warnings.begin(), plan.hardware_warnings.end());
  if (memory.is_estimate)
    warnings.push_back(format("the usable memory of {} is an estimate; nobody has measured it", card));
  if (!overheads_are_known(memory.accelerator)) {
    warnings.push_back(
        format("{}'s overheads and formats on {} are unknown; NVIDIA's stand in", plan.engine.profile->title, card));
  } else if (memory.accelerator->shares_host_memory) {
    warnings.push_back(format(
        "{} shares the host's memory, so less is free than this, and a high utilization can freeze the machine", card));
  }
}

void warn_of_engine(const Plan &plan, std::vector<std::string> &warnings) {
  const EngineProfile &engine = *plan.engine.profile;
  const Workload workload = plan.workload();
  const Ledger &ledger = plan.mesh.ledger;
  if (plan.engine.is_older)
    warnings.push_back(format("{} {} is older than any profile; this plan uses that of {}", engine.title,
                              plan.engine.version, engine.since));
  if (plan.engine.is_newer)
    warnings.push_back(format("{} {} is newer than any profile; this plan uses that of {}", engine.title,
                              plan.engine.version, engine.newest));
  if (workload.needs_other_checkpoint()) {
    warnings.push_back(format("{} cannot quantize this checkpoint to {} as it loads; serve one that is stored that way",
                              engine.title, name_of(*workload.requantized())));
  }
  if (workload.dtype() == ModelDtype::float32 && !workload.options().dtype) {
    warnings.push_back(format("this card has no bfloat16 and {} refuses float16 for this model, so it loads in float32",
                              engine.title));
  }
  if (!plan.fits()) return;
  if (std::ranges::any_of(ledger.stages(), &StageLedger::may_fail_late)) {
    warnings.emplace_back(
        "CUDA graphs and warm-up may run out of memory after the pool is allocated; lower the utilization");
  }
  if (tp_crosses_machines(plan.parallel(), plan.mesh.machines)) {
    warnings.emplace_back("tp crosses machines, so every layer waits for the network; try --goal latency");
  }
  if (const auto plugin = text_named(engine.plugins, workload.quantization_method()); !plugin.empty()) {
    warnings.push_back(
        format("{} loads {} only with {} installed", engine.title, workload.quantization_method(), plugin));
  }
  if (plan.mesh.machines > 1 && engine.flag("nodes").empty()) {
    warnings.emplace_back("this release spans machines only through Ray: start a Ray cluster on them first");
  }
  if (workload.model().has_own_code) {
    warnings.emplace_back(
        "the checkpoint ships code; if the engine asks for it, review it and add --trust-remote-code");
  }
  if (ledger.lowered_sequences()) {
    warnings.push_back(
        format("max-seqs is lowered to {}: the pool has too few state blocks for the engine's default to start",
               ledger.tuning().sequences));
  }
  if (ceil_div(workload.concurrency(), plan.parallel().dp) > ledger.tuning().sequences) {
    warnings.push_back(
        format("a replica runs only {} sequences at once; the rest will wait", ledger.tuning().sequences));
  }
}

}  // namespace

std::vector<std::string> plan_assumptions(const Plan &plan) {
  const Model &model = *plan.request.model;
  std::vector<std::string> assumptions = {"speculative decoding", "served adapters"};
  if (!model.towers.empty()) assumptions.emplace_back("many images at once");
  if (model.layers.empty()) assumptions.emplace_back("the KV cache");
  return assumptions;
}

std::vector<std::string> plan_warnings(const Plan &plan) {
  const Model &model = *plan.request.model;
  std::vector<std::string> warnings;
  warn_of_hardware(plan, warnings);
  warn_of_engine(plan, warnings);
  if (!model.exact) {
    for (const std::string &assumption : model.assumptions)
      warnings.push_back("the model is not known exactly: " + assumption);
  }
  if (plan.context_source == ContextSource::shortened) {
    const int64_t longest = context_limit(model, plan.request.options).value_or(kPlainContext);
    warnings.push_back(format("no context was given and {} does not fit with room, so this plan takes {}",
                              format_count(longest), format_count(plan.context)));
  } else if (plan.context_source == ContextSource::assumed) {
    warnings.push_back(format("no context was given, so this plan takes {}", format_count(plan.context)));
  }
  return warnings;
}

std::vector<Alternative> plan_alternatives(const Plan &plan) {
  std::vector<Alternative> alternatives;
  // Each alternative is a whole search with placing, which on a large cluster would dwarf the plan.
  constexpr int64_t kMostDevices = 256;
  if (!plan.fits() || plan.topology().device_count() > kMostDevices) return alternatives;
  constexpr std::pair<Goal, const char *> kPurposes[] = {
      {Goal::devices, "room"}, {Goal::latency, "latency"}, {Goal::throughput, "throughput"}};
  for (const auto &[goal, purpose] : kPurposes) {
    PlanRequest request = plan.request;
    request.options.goal = goal;
    request.options.context = plan.context;
    std::optional<Plan> other = try_plan(std::move(request), Effort::only_room);
    if (!other || other->parallel() == plan.parallel()) continue;
    const auto is_same = [&](const Alternative &known) { return known.plan.parallel() == other->parallel(); };
    if (std::ranges::none_of(alternatives, is_same)) {
      alternatives.push_back({goal == Goal::devices && plan.has_room() ? "devices" : purpose, std::move(*other)});
    }
  }
  return alternatives;
}

}  // namespace accelplan
