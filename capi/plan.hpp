#pragma once

#include "accelplan/plan.h"
#include "plan/plan.hpp"

struct accelplan_plan {
  std::shared_ptr<const accelplan::Plan> value;
};
