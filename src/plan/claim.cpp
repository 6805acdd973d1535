#include "plan/claim.hpp"

namespace accelplan {

PlanRequest request_on_cluster(std::shared_ptr<const Model> model, const Cluster &cluster, Options options) {
  return {std::move(model), cluster.topology(), std::make_shared<const std::vector<FreeDevice>>(cluster.free_devices()),
          std::move(options)};
}

bool claim_plan(Cluster &cluster, std::string_view name, const Plan &plan, bool shared) {
  if (!plan.fits())
    fail(Status::invalid_argument, "does_not_fit", "the plan does not fit: {}", plan.reasons.front().message);
  if (plan.allotment().placement.topology != cluster.topology()) {
    fail(Status::invalid_argument, "other_topology", "the plan was made for other hardware than this cluster's");
  }
  std::vector<Hold> holds;
  int64_t rank = 0;
  for (const int64_t device : plan.allotment().placement.devices) {
    const StageLedger &stage = plan.stages()[static_cast<size_t>(plan.stage_of(rank++))];
    if (holds.empty() || holds.back().device != device) holds.push_back({device, plan.allotment().slice});
    if (shared) {
      holds.back().bytes = holds.back().bytes.value_or(0) + stage.used_bytes() - stage[LedgerLine::other_processes];
    }
  }
  return cluster.claim(name, holds);
}

}  // namespace accelplan
