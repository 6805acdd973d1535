#pragma once

#include "launch/inputs.hpp"
#include "plan/plan.hpp"
#include "train/settings.hpp"

namespace accelplan {

LaunchInputs training_inputs(const Plan &plan, FrameworkSettings settings);

}  // namespace accelplan
