#include "launch/results.hpp"

#include <algorithm>

#include "launch/inputs.hpp"
#include "model/describe.hpp"

namespace accelplan {
namespace {

void write_launchable_plan(JsonWriter &json, const PlanReport &plan) {
  write_plan_fields(json, plan);
  write_launch_fields(json, inputs_of(plan), plan.fits());
  if (plan.prefill_report) write_plan(json.key("prefill"), *plan.prefill_report);
}

}  // namespace

void write_plan(JsonWriter &json, const PlanReport &plan) {
  json.object([&] { write_launchable_plan(json.field("schema", "accelplan.plan/1"), plan); });
}

std::string plan_json(const Plan &plan) {
  return json_result("plan", [&](JsonWriter &json) { write_launchable_plan(json, report_of(plan)); });
}

std::string packing_json(const Packing &packing) {
  return json_result("pack", [&](JsonWriter &json) {
    json.field("fits", packing.fits()).field("tight", std::ranges::any_of(packing.plans, &Plan::is_tight));
    size_t index = 0;
    json.field("order", packing.order).key("models").array(packing.plans, [&](const Plan &plan) {
      const PlanReport report = packed_report(plan);
      json.object([&] {
        json.field("model", plan.request.model->name);
        json.field("utilization", plan.fits() ? report.details.options.utilization : std::nullopt);
        write_plan(json.field("shares_with", packing.neighbours_of(index++)).key("plan"), report);
      });
    });
  });
}

std::string suggestion_json(const Suggestion &suggestion) {
  return json_result("suggest", [&](JsonWriter &json) {
    json.field("context", suggestion.context).field("min_tokens_per_s", suggestion.least_tokens_per_s);
    json.field("assumed_host_bytes", suggestion.assumed_host_bytes);
    json.key("choices").array(suggestion.choices, [&](const Plan &plan) {
      json.object([&] {
        json.field("model", plan.request.model->name)
            .field("quant", quant_of(plan))
            .field("engine", plan.engine.release->name);
        write_plan(json.key("plan"), {plan, details_of(plan)});
      });
    });
  });
}

std::string recommendation_json(const Recommendation &recommendation) {
  return json_result("recommend", [&](JsonWriter &json) {
    json.key("model").object([&] { write_model_fields(json, *recommendation.model); });
    json.field("context", recommendation.context);
    json.key("choices").array(recommendation.choices, [&](const RentalChoice &choice) {
      const PlanReport plan = report_of(choice.plan);
      json.object([&] {
        write_choice_prices(json.field("instance", choice.hardware).field("nodes", plan.machines().size()), plan,
                            choice.replicas);
        write_plan(json.key("plan"), plan);
      });
    });
    json.key("skipped").array(recommendation.skipped, [&](const SkippedHardware &skipped) {
      json.object([&] { json.field("instance", skipped.hardware).field("reason", skipped.reason); });
    });
  });
}

}  // namespace accelplan
