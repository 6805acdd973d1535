#include "launch/serving.hpp"
#include "plan/describe.hpp"

namespace accelplan {

void write_launchable_plan_fields(JsonWriter &json, const Plan &plan) {
  write_plan_fields(json, plan);
  const auto *serving = dynamic_cast<const ServingPlan *>(&plan);
  write_launch_fields(json, serving != nullptr ? serving_inputs(*serving) : LaunchInputs{}, plan.fits());
}

}  // namespace accelplan
