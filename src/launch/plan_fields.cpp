#include "launch/serving.hpp"
#include "plan/describe.hpp"
#include "train/plan.hpp"

namespace accelplan {
namespace {

LaunchInputs training_inputs(const TrainingPlan &plan) {
  const Allotment &allotment = plan.allotment();
  LaunchInputs inputs =
      inputs_for_ranks(plan.topology(), allotment.placement.devices, allotment.slice, plan.request.options.env);
  FrameworkSettings settings = plan.settings();
  inputs.arguments = std::move(settings.arguments);
  inputs.env.insert(inputs.env.end(), settings.env.begin(), settings.env.end());
  inputs.file_name = std::move(settings.file_name);
  inputs.file_text = std::move(settings.file_text);
  inputs.file_variable = std::move(settings.file_variable);
  return inputs;
}

}  // namespace

void write_launchable_plan_fields(JsonWriter &json, const Plan &plan) {
  write_plan_fields(json, plan);
  const auto *serving = dynamic_cast<const ServingPlan *>(&plan);
  write_launch_fields(
      json, serving != nullptr ? serving_inputs(*serving) : training_inputs(dynamic_cast<const TrainingPlan &>(plan)),
      plan.fits());
}

}  // namespace accelplan
