#include "plan/report.hpp"

#include "base/units.hpp"
#include "plan/idle_options.hpp"

namespace accelplan {
namespace {

std::vector<std::string> all_warnings(const Plan &plan, std::span<const std::string> engine_warnings) {
  const Model &model = *plan.request.model;
  const RankMemory &memory = plan.group.tightest_stage().memory;
  const std::string card = memory.accelerator != nullptr ? memory.accelerator->id : "these cards";
  const auto topology_warnings = plan.request.topology->warnings();
  std::vector<std::string> warnings(topology_warnings.begin(), topology_warnings.end());
  warnings.insert(warnings.end(), plan.hardware_warnings.begin(), plan.hardware_warnings.end());
  if (memory.is_estimate)
    warnings.push_back(format("the usable memory of {} is an estimate; nobody has measured it", card));
  if (plan.has_unknown_overheads() && !overheads_are_known(memory.accelerator)) {
    warnings.push_back(
        format("{}'s overheads and formats on {} are unknown; NVIDIA's stand in", plan.engine.release->title, card));
  } else if (plan.has_unknown_overheads() && memory.accelerator->shares_host_memory) {
    warnings.push_back(format("{} shares the host's memory, {}", card,
                              plan.request.options.utilization > kMostOfSharedMemory
                                  ? "and taking this much of it can freeze the machine"
                                  : format("so this plan leaves the host {}", format_gib(memory.host_share()))));
  }
  warnings.insert(warnings.end(), engine_warnings.begin(), engine_warnings.end());
  if (!model.exact) {
    for (const std::string &assumption : model.assumptions)
      warnings.push_back("the model is not known exactly: " + assumption);
  }
  if (plan.context_source == ContextSource::shortened) {
    const int64_t longest = context_limit(model, plan.request.options).value_or(kPlainContext);
    warnings.push_back(format("no context was given and {} does not fit this mesh with room, so this plan takes {}",
                              format_count(longest), format_count(plan.context)));
  } else if (plan.context_source == ContextSource::assumed) {
    warnings.push_back(format("no context was given, so this plan takes {}", format_count(plan.context)));
  }
  std::ranges::move(idle_option_warnings(plan), std::back_inserter(warnings));
  return warnings;
}

}  // namespace

PlanDetails common_details(const Plan &plan, Goal default_goal, std::span<const std::string> engine_warnings) {
  const MeshAxes &mesh = plan.group.mesh;
  PlanDetails details{.options = plan.request.options,
                      .usd_per_hour = plan.usd_per_hour(),
                      .warnings = all_warnings(plan, engine_warnings),
                      .layout_words = mesh.words()};
  Options &options = details.options;
  options.engine = format("{}@{}", plan.engine.release->name, plan.engine.version);
  options.tp = mesh.tp;
  options.pp = mesh.pp;
  options.dp = mesh.dp;
  options.cp = mesh.cp;
  if (mesh.servers > 1 || options.servers) options.servers = mesh.servers;
  options.expert_parallel = mesh.expert_parallel;
  options.goal = options.goal.value_or(default_goal);
  options.context = plan.context;
  options.reserve = options.reserve.value_or(0);
  if (options.nodes == "auto") options.nodes = format("{}", plan.topology().machines().size());
  return details;
}

}  // namespace accelplan
