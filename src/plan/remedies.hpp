#pragma once

#include <string>
#include <vector>

#include "plan/plan.hpp"

namespace accelplan {

// Flags that, in place of the given ones, make a plan fit with room.
struct Remedy {
  std::string message;
  NamedTexts options, hardware;
  bool changes_quality = false;
  bool needs_checkpoint = false;
};

// The smallest changes first, each checked by planning it. Empty for a plan that fits.
std::vector<Remedy> find_remedies(const Plan &plan);

}  // namespace accelplan
