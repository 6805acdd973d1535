#pragma once

#include <string>
#include <vector>

#include "plan/plan.hpp"

// What a plan tells its reader beside the figures.
namespace accelplan {

// What the ledger does not count.
std::vector<std::string> plan_assumptions(const Plan &plan);

std::vector<std::string> plan_warnings(const Plan &plan);

// Other meshes that fit, each the best for another goal.
struct Alternative {
  const char *purpose;
  Plan plan;
};
std::vector<Alternative> plan_alternatives(const Plan &plan);

}  // namespace accelplan
