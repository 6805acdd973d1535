#pragma once

#include "accelplan/options.h"
#include "options/options.hpp"

struct accelplan_options {
  accelplan::Options values;
};
