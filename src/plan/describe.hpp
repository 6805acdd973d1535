#pragma once

#include "base/json_writer.hpp"
#include "plan/plan.hpp"
#include "plan/recommend.hpp"

namespace accelplan {

// The members of data/schemas/plan.json, except the processes, which src/launch adds.
void write_plan_fields(JsonWriter &json, const Plan &plan);

// `write_plan` writes the members of each choice's plan.
void write_recommendation_fields(JsonWriter &json, const Recommendation &recommendation,
                                 void (*write_plan)(JsonWriter &, const Plan &));

}  // namespace accelplan
