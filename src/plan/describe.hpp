#pragma once

#include <cmath>

#include "base/json_writer.hpp"
#include "plan/plan.hpp"
#include "plan/recommend.hpp"

namespace accelplan {

inline double rounded(double value, double scale) { return std::round(value * scale) / scale; }
inline std::optional<double> rounded(std::optional<double> value, double scale) {
  return value ? std::optional(rounded(*value, scale)) : std::nullopt;
}

void write_named_texts(JsonWriter &json, const NamedTexts &texts);

// The members of data/schemas/plan.json, except the processes, which src/launch adds.
void write_plan_fields(JsonWriter &json, const Plan &plan);

// `write_plan` writes the members of each choice's plan.
void write_recommendation_fields(JsonWriter &json, const Recommendation &recommendation,
                                 void (*write_plan)(JsonWriter &, const Plan &));

}  // namespace accelplan
