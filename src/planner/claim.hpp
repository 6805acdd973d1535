#pragma once

#include <string_view>

#include "place/cluster.hpp"
#include "plan/plan.hpp"

// Planning against a cluster's state, and taking what a plan needs from it.
namespace accelplan {

Plan plan_on_cluster(std::shared_ptr<const Model> model, const Cluster &cluster, Options options);

// Whole devices, or when `shared` the plan's own bytes on each.
std::vector<Hold> holds_of(const Plan &plan, bool shared);

// False when its devices are no longer free.
bool claim_plan(Cluster &cluster, std::string_view name, const Plan &plan);

// In one step. It has claimed just when the plan fits.
Plan plan_and_claim(std::shared_ptr<const Model> model, Cluster &cluster, std::string_view name, Options options);

}  // namespace accelplan
