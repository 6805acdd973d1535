#pragma once

#include "plan/recommend.hpp"

// Serving or training, whichever the options ask for.
namespace accelplan {

std::shared_ptr<const Plan> make_plan(PlanRequest &&request);

Recommendation make_recommendation(const std::shared_ptr<const Model> &model,
                                   const std::shared_ptr<const Catalog> &catalog, const Options &options);

}  // namespace accelplan
