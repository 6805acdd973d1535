#pragma once

#include "launch/inputs.hpp"
#include "serve/plan.hpp"

namespace accelplan {

LaunchInputs serving_inputs(const ServingPlan &plan);

// A plan's JSON members, with its processes and what its launch is made from.
void write_launchable_plan_fields(JsonWriter &json, const Plan &plan);

}  // namespace accelplan
