#include "planner/claim.hpp"

#include <algorithm>

#include "planner/planner.hpp"

namespace accelplan {
namespace {

// The free bytes that the plan was made for.
int64_t planned_room(const Plan &plan, const Hold &hold) {
  if (const auto *free = plan.request.free.get()) {
    const auto seen = std::ranges::lower_bound(*free, hold.device, {}, &FreeDevice::id);
    if (seen != free->end() && seen->id == hold.device && seen->slice == hold.slice) return seen->room();
  }
  return free_part(plan.topology(), hold.device, hold.slice).room();
}

Plan plan_on_offer(std::shared_ptr<const Model> model, ClusterOffer offer, Options options) {
  return make_plan({std::move(model), std::move(offer.topology),
                    std::make_shared<const std::vector<FreeDevice>>(std::move(offer.free)), std::move(options)});
}

}  // namespace

Plan plan_on_cluster(std::shared_ptr<const Model> model, const Cluster &cluster, Options options) {
  ClusterOffer offer = cluster.offer(options.shared == true);
  return plan_on_offer(std::move(model), std::move(offer), std::move(options));
}

std::vector<Hold> holds_of(const Plan &plan, bool shared) {
  std::vector<Hold> holds;
  int64_t rank = 0;
  for (const int64_t device : plan.group.placement.devices) {
    const StageLedger &stage = plan.group.stages[static_cast<size_t>(plan.group.stage_of(rank++))];
    if (holds.empty() || holds.back().device != device) holds.push_back({device, plan.group.slice});
    if (shared) holds.back().bytes = holds.back().bytes.value_or(0) + stage.own_bytes();
  }
  return holds;
}

bool claim_plan(Cluster &cluster, std::string_view name, const Plan &plan) {
  if (!plan.fits())
    fail(Status::invalid_argument, "does_not_fit", "the plan does not fit: {}", plan.reasons.front().message);
  std::vector<PlannedHold> planned;
  // Room for its own bytes is not enough: an engine may size its pool by what it finds free.
  for (const Plan *group = &plan; group != nullptr; group = group->prefill.get()) {
    for (const Hold &hold : holds_of(*group, plan.request.options.shared == true))
      planned.push_back({hold, planned_room(*group, hold)});
  }
  const std::optional<bool> claimed = cluster.claim_on(name, plan.topology(), planned);
  // A plan that was made on a cluster has only been overtaken by a change of its machines.
  if (!claimed && !plan.request.free) {
    fail(Status::invalid_argument, "other_topology", "the plan was made for other hardware than this cluster has");
  }
  return claimed.value_or(false);
}

Plan plan_and_claim(std::shared_ptr<const Model> model, Cluster &cluster, std::string_view name, Options options) {
  const bool shared = options.shared == true;
  std::optional<Plan> plan;
  const bool claimed = cluster.claim_chosen(name, shared, [&](ClusterOffer offer) {
    plan = plan_on_offer(std::move(model), std::move(offer), std::move(options));
    return plan->fits() ? std::optional(holds_of(*plan, shared)) : std::nullopt;
  });
  if (plan->fits() && !claimed) fail(Status::internal, "internal", "a plan took devices that were not free");
  return std::move(*plan);
}

}  // namespace accelplan
