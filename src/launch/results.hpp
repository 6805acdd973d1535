#pragma once

#include "base/json_writer.hpp"
#include "planner/pack.hpp"
#include "planner/recommend.hpp"
#include "planner/suggest.hpp"

// The results that hold plans, each with the processes that start it.
namespace accelplan {

// A plan as a value inside another result.
void write_plan(JsonWriter &json, const PlanReport &plan);

std::string plan_json(const Plan &plan);
std::string packing_json(const Packing &packing);
std::string suggestion_json(const Suggestion &suggestion);
std::string recommendation_json(const Recommendation &recommendation);

}  // namespace accelplan
