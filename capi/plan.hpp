#pragma once

#include "accelplan/plan.h"
#include "plan/plan.hpp"

struct accelplan_plan {
  std::shared_ptr<const accelplan::Plan> value;
};

namespace accelplan::capi {

std::string plan_to_json(const accelplan_plan &plan);

}  // namespace accelplan::capi
