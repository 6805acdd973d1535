#pragma once

#include "plan/plan.hpp"

namespace accelplan {

// A warning for each option that is on, where the model or the mesh has nothing for it to change. They are no errors,
// since engines and trainers accept them too.
std::vector<std::string> idle_option_warnings(const Plan &plan);

}  // namespace accelplan
