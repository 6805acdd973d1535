#include "launch/training.hpp"

namespace accelplan {

LaunchInputs training_inputs(const Plan &plan, FrameworkSettings settings) {
  const Allotment &allotment = plan.allotment();
  LaunchInputs inputs =
      inputs_for_ranks(plan.topology(), allotment.placement.devices, allotment.slice, plan.request.options.env);
  inputs.arguments = std::move(settings.arguments);
  inputs.env.insert(inputs.env.end(), settings.env.begin(), settings.env.end());
  inputs.file_name = std::move(settings.file_name);
  inputs.file_text = std::move(settings.file_text);
  inputs.file_variable = std::move(settings.file_variable);
  return inputs;
}

}  // namespace accelplan
