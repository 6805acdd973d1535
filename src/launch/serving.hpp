#pragma once

#include <vector>

#include "launch/process.hpp"
#include "serve/plan.hpp"

namespace accelplan {

// The engine's command for each machine of a plan; none for a plan that does not fit.
std::vector<Process> serving_processes(const ServingPlan &plan);

// A plan's JSON members, with its processes.
void write_launchable_plan_fields(JsonWriter &json, const Plan &plan);

}  // namespace accelplan
