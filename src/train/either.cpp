#include "train/either.hpp"

#include "serve/plan.hpp"
#include "train/plan.hpp"

namespace accelplan {
namespace {

PlanMaker maker_for(const Options &options) {
  refuse_scope(options, OptionScope::launch, "to planning; it is for launch");
  if (options.train) {
    refuse_scope(options, OptionScope::serving, "to training");
    return plan_training;
  }
  refuse_scope(options, OptionScope::training, "to serving; set train to full, lora or qlora");
  if (options.engine && find_framework(*options.engine)) {
    fail(Status::invalid_argument, "inapplicable_option", "engine {} trains; set train to full, lora or qlora",
         quote(*options.engine));
  }
  return plan_serving;
}

}  // namespace

std::shared_ptr<const Plan> make_plan(PlanRequest &&request) {
  refuse_scope(request.options, OptionScope::recommend, "to a plan; it is for recommend");
  const PlanMaker make = maker_for(request.options);
  return make(std::move(request), Effort::any_fit);
}

Recommendation make_recommendation(const std::shared_ptr<const Model> &model,
                                   const std::shared_ptr<const Catalog> &catalog, const Options &options) {
  return recommend(model, catalog, options, maker_for(options));
}

}  // namespace accelplan
