#include "plan.hpp"

#include "call.hpp"
#include "cluster.hpp"
#include "launch/results.hpp"
#include "model.hpp"
#include "options.hpp"
#include "planner/claim.hpp"
#include "planner/planner.hpp"
#include "topology.hpp"

using namespace accelplan;
using namespace accelplan::capi;

accelplan_status accelplan_plan_create(const accelplan_model *model, const accelplan_topology *topology,
                                       const accelplan_options *options, accelplan_plan **out_plan,
                                       accelplan_error **out_error) {
  return guarded(out_error, [&] {
    auto &result = output(out_plan, "out_plan");
    result = new accelplan_plan{make_plan(
        {required(model, "model").model, required(topology, "topology").value, nullptr, options_or_defaults(options)})};
  });
}

accelplan_status accelplan_plan_from_cluster(const accelplan_model *model, const accelplan_cluster *cluster,
                                             const accelplan_options *options, accelplan_plan **out_plan,
                                             accelplan_error **out_error) {
  return guarded(out_error, [&] {
    auto &result = output(out_plan, "out_plan");
    result = new accelplan_plan{plan_on_cluster(required(model, "model").model, *required(cluster, "cluster").value,
                                                options_or_defaults(options))};
  });
}

accelplan_bool accelplan_plan_fits(const accelplan_plan *plan) { return plan != nullptr && plan->value.fits(); }

accelplan_bool accelplan_plan_tight(const accelplan_plan *plan) { return plan != nullptr && plan->value.is_tight(); }

const char *accelplan_plan_reason(const accelplan_plan *plan) {
  return plan != nullptr && !plan->value.fits() ? plan->value.reasons.front().code : nullptr;
}

int64_t accelplan_plan_short_bytes(const accelplan_plan *plan) {
  return plan != nullptr ? std::max<int64_t>(0, -plan->value.group.slack.bytes) : -1;
}

int64_t accelplan_plan_tp(const accelplan_plan *plan) { return plan != nullptr ? plan->value.group.mesh.tp : -1; }

int64_t accelplan_plan_pp(const accelplan_plan *plan) { return plan != nullptr ? plan->value.group.mesh.pp : -1; }

int64_t accelplan_plan_dp(const accelplan_plan *plan) { return plan != nullptr ? plan->value.group.mesh.dp : -1; }

int64_t accelplan_plan_cp(const accelplan_plan *plan) { return plan != nullptr ? plan->value.group.mesh.cp : -1; }

int64_t accelplan_plan_ep(const accelplan_plan *plan) { return plan != nullptr ? plan->value.group.mesh.ep : -1; }

accelplan_bool accelplan_plan_expert_parallel(const accelplan_plan *plan) {
  return plan != nullptr && plan->value.group.mesh.expert_parallel;
}

int64_t accelplan_plan_nodes(const accelplan_plan *plan) { return plan != nullptr ? plan->value.group.machines : -1; }

int64_t accelplan_plan_context(const accelplan_plan *plan) { return plan != nullptr ? plan->value.context : -1; }

// These two compute, and the arithmetic can overflow for an absurd model.
int64_t accelplan_plan_max_context(const accelplan_plan *plan) {
  int64_t context = -1;
  guarded(nullptr, [&] { context = max_context_of(required(plan, "plan").value); });
  return context;
}

double accelplan_plan_max_concurrency(const accelplan_plan *plan) {
  return plan != nullptr ? plan->value.max_concurrency.value_or(-1) : -1;
}

accelplan_status accelplan_plan_devices(const accelplan_plan *plan, int64_t *out_ids, int64_t capacity,
                                        int64_t *out_count, accelplan_error **out_error) {
  return guarded(out_error, [&] {
    output_array(required(plan, "plan").value.group.placement.devices, out_ids, capacity, out_count);
  });
}

accelplan_status accelplan_plan_memory_bytes(const accelplan_plan *plan, accelplan_memory_kind kind, int64_t stage,
                                             int64_t *out_bytes, accelplan_error **out_error) {
  return guarded(out_error, [&] {
    int64_t &bytes = output(out_bytes, "out_bytes");
    const Plan &value = required(plan, "plan").value;
    const auto &stages = value.group.stages;
    if (stage < -1 || stage >= std::ssize(stages)) {
      fail(Status::invalid_argument, "out_of_range", "stage must be from 0 to {}, or -1, not {}", stages.size() - 1,
           stage);
    }
    if (kind < ACCELPLAN_MEMORY_KIND_TOTAL || kind > ACCELPLAN_MEMORY_KIND_NEEDED) {
      fail(Status::invalid_argument, "out_of_range", "{} is not a kind of memory", kind);
    }
    const StageLedger &ledger = stage == -1 ? value.group.tightest_stage() : stages[static_cast<size_t>(stage)];
    bytes = kind == ACCELPLAN_MEMORY_KIND_TOTAL    ? ledger.memory.total_bytes
            : kind == ACCELPLAN_MEMORY_KIND_OWN    ? ledger.own_bytes()
            : kind == ACCELPLAN_MEMORY_KIND_NEEDED ? ledger.needed_bytes()
            : kind == ACCELPLAN_MEMORY_KIND_USED
                ? ledger.used_bytes()
                : ledger.group_bytes(static_cast<LedgerGroup>(kind - ACCELPLAN_MEMORY_KIND_WEIGHTS));
  });
}

accelplan_status accelplan_plan_to_json(const accelplan_plan *plan, char **out_json, accelplan_error **out_error) {
  return guarded(out_error, [&] {
    char *&text = output(out_json, "out_json");
    text = owned_string(plan_json(required(plan, "plan").value));
  });
}

void accelplan_plan_free(accelplan_plan *plan) { delete plan; }

accelplan_status accelplan_cluster_claim_plan(accelplan_cluster *cluster, const char *name, const accelplan_plan *plan,
                                              accelplan_bool *out_claimed, accelplan_error **out_error) {
  return guarded(out_error, [&] {
    auto &claimed = output(out_claimed, "out_claimed");
    claimed =
        claim_plan(*required(cluster, "cluster").value, required_text(name, "name"), required(plan, "plan").value);
  });
}

accelplan_status accelplan_cluster_plan_and_claim(accelplan_cluster *cluster, const char *name,
                                                  const accelplan_model *model, const accelplan_options *options,
                                                  accelplan_plan **out_plan, accelplan_error **out_error) {
  return guarded(out_error, [&] {
    auto &result = output(out_plan, "out_plan");
    // Nothing may fail once the claim is made.
    auto handle = std::make_unique<accelplan_plan>();
    handle->value = plan_and_claim(required(model, "model").model, *required(cluster, "cluster").value,
                                   required_text(name, "name"), options_or_defaults(options));
    result = handle.release();
  });
}
