#pragma once

#include "import/check.hpp"
#include "import/trainers/options.hpp"

namespace accelplan {

// It borrows the plan's model.
TrainerContext context_of(const Plan &plan);
// The request's hardware and reserve, with the trainer's settings. Nothing is left to search.
PlanRequest trainer_request(PlanRequest request, Options options);

void plan_trainer_job(CheckedJob &job, std::shared_ptr<const Model> model, std::shared_ptr<const Topology> topology,
                      const Options &given);

// Replaces the report's remedies by changes to the trainer's own keys. It gives the first as text to paste, if any.
std::string mend_trainer_job(const CheckedJob &job, PlanReport &report);

}  // namespace accelplan
