#include "import/trainers/plan.hpp"

#include "base/checked.hpp"
#include "base/text.hpp"
#include "planner/planner.hpp"

namespace accelplan {

TrainerContext context_of(const Plan &plan) {
  const int64_t ranks = std::max<int64_t>(1, plan.usable_ranks);
  const int64_t machines = ceil_div(ranks, std::max<int64_t>(1, plan.topology().first_device(1)));
  return {plan.request.model.get(), ranks, std::min<int64_t>(machines, std::ssize(plan.topology().machines()))};
}

PlanRequest trainer_request(PlanRequest request, Options options) {
  const Options &given = request.options;
  if (given.engine && split(*given.engine, '@')[0] == *options.engine) options.engine = given.engine;
  options.reserve = given.reserve;
  copy_options({OptionScope::hardware}, given, options);
  // Trainers set this whatever the model.
  if (request.model->towers.empty()) options.freeze_encoders.reset();
  options.pp = options.ep = 1;
  options.micro_batch = options.micro_batch.value_or(1);
  options.recompute = options.recompute.value_or(Recompute::none);
  options.sequence_parallel = false;
  request.options = std::move(options);
  return request;
}

void plan_trainer_job(CheckedJob &job, std::shared_ptr<const Model> model, std::shared_ptr<const Topology> topology,
                      const Options &given) {
  PlanRequest request{std::move(model), std::move(topology), nullptr, given};
  std::vector<std::string> &visibility = request.options.env;
  visibility.insert(visibility.end(), job.command.options.env.begin(), job.command.options.env.end());
  // The job takes all the ranks that it finds, and a plan of one replica says how many those are.
  Options one_replica = read_trainer_job(*job.trainer, {request.model.get(), {}}).options;
  one_replica.dp = one_replica.tp = one_replica.cp = one_replica.shard = 1;
  one_replica.generator_tp = one_replica.global_batch = std::nullopt;
  const TrainerContext context = context_of(make_plan(trainer_request(request, std::move(one_replica))));

  TrainerReading reading = read_trainer_job(*job.trainer, context);
  Plan plan = make_plan(trainer_request(std::move(request), std::move(reading.options)));
  plan.is_partial = !job.unread.empty();
  job.plan = std::move(plan);
}

}  // namespace accelplan
