#include "planner/generator.hpp"

#include <algorithm>

#include "serve/plan.hpp"
#include "train/memory/memory.hpp"
#include "train/plan.hpp"

namespace accelplan {
namespace {

// TRL limits the tokens of a pass to this. The sequences are those of a step, which the search has yet to choose.
constexpr int64_t kGeneratorTokens = 4096, kGeneratorSequences = 64;

Plan plan_generator(const PlanRequest &training, const TrainingJob &job) {
  const Options &given = training.options;
  PlanRequest request{training.model, training.topology, training.free, {}};
  Options &options = request.options;
  copy_options({OptionScope::hardware, OptionScope::cluster}, given, options);
  options.rope_factor = given.rope_factor;
  options.tp = job.generator_tp;
  options.pp = options.dp = 1;
  options.context = job.generator_context;
  options.utilization = job.generator_share;
  options.max_batched_tokens = kGeneratorTokens;
  options.max_seqs = kGeneratorSequences;
  options.keep_defaults = true;
  return *plan_serving(std::move(request), Effort::any_fit);
}

// Names the parts of an awake generator's line in each ledger.
void itemize_generator(RankGroup &group, const Plan &generator) {
  const StageLedger &served = generator.group.tightest_stage();
  for (StageLedger &stage : group.stages) {
    const auto whole = std::ranges::find(stage.lines, kGeneratorLine, &Ledger::Line::name);
    if (whole == stage.lines.end()) continue;
    const int64_t share = whole->bytes, weights = std::min(share, served.group_bytes(LedgerGroup::weights));
    const int64_t cache = std::min(share - weights, served.group_bytes(LedgerGroup::kv_cache));
    stage.lines.erase(whole);
    stage.add_exact("generator weights", LedgerGroup::weights, weights);
    stage.add_fitted("generator overheads", LedgerGroup::activations, share - weights - cache);
    stage.add_fitted("generator KV cache", LedgerGroup::kv_cache, cache);
  }
}

}  // namespace

std::optional<Plan> plan_with_generator(PlanRequest &&request, Effort effort) {
  std::optional<Plan> plan = plan_training(std::move(request), effort);
  if (!plan || plan->group.placement.devices.empty()) return plan;
  const Plan generator = plan_generator(plan->request, job_of(*plan, plan->group.accelerator));
  if (effort == Effort::only_room && !generator.has_room()) return std::nullopt;
  for (const Reason &reason : generator.reasons) {
    plan->reasons.push_back({reason.code, "the generator does not start: " + reason.message, reason.short_bytes});
  }
  plan->is_doubtful |= generator.is_tight();
  itemize_generator(plan->group, generator);
  return plan;
}

}  // namespace accelplan
