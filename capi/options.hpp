#pragma once

#include "accelplan/options.h"
#include "options/options.hpp"

struct accelplan_options {
  accelplan::Options values;
};

namespace accelplan::capi {

inline Options options_or_defaults(const accelplan_options *options) {
  return options != nullptr ? options->values : Options{};
}

}  // namespace accelplan::capi
