#include <algorithm>

#include "base/text.hpp"
#include "base/units.hpp"
#include "plan/remedy_finder.hpp"
#include "train/framework.hpp"
#include "train/plan.hpp"

namespace accelplan {
namespace {

constexpr int64_t kShortestContext = 256, kWidestScriptAxis = 64;

class TrainingRemedies final : RemedyFinder {
 public:
  explicit TrainingRemedies(const TrainingPlan &plan) : RemedyFinder(plan), job_(plan.choice.job) {}

  std::vector<Remedy> find() {
    extend_context();
    if (!keep_the_workload()) {
      change_what_is_unsupported();
      split_in_the_script();
      if (!job_.chunked_loss) offer(attempt(with("chunked-loss", "true")), "Compute the loss in chunks");
      offload();
      shorten_context();
      train_less();
      add_hardware();
    }
    return std::move(remedies_);
  }

 private:
  std::optional<Trial> attempt_at_a_cost(std::string_view name, std::string value) const {
    Remedy remedy = with(name, std::move(value));
    remedy.changes_quality = true;
    return attempt(std::move(remedy));
  }

  void change_what_is_unsupported() {
    if (options_.precision && !offer(attempt(with("precision", "bf16-mixed")), "Train in mixed bfloat16")) {
      offer(attempt(with("precision", "fp16-mixed")), "Train in mixed float16");
    }
    if (job_.framework != Framework::fsdp) offer(attempt(with("engine", "fsdp")), "Train with FSDP");
    if (job_.framework != Framework::megatron) offer(attempt(with("engine", "megatron")), "Train with Megatron");
  }

  // The axes that the framework accepts, but a search does not propose.
  void split_in_the_script() {
    for (const TrainingAxis axis : {TrainingAxis::ep, TrainingAxis::cp, TrainingAxis::tp}) {
      const std::string_view name = kTrainingAxisNames[static_cast<size_t>(axis)];
      if (proposes_axis(job_, axis)) continue;
      for (int64_t size = 2; size <= std::min(kWidestScriptAxis, plan_.topology().device_count()); size *= 2) {
        if (!accepts_axis(job_, axis, size)) continue;
        if (offer(attempt(with(name, format("{}", size))), format("Use {} {}, with your script's help", name, size)))
          return;
      }
    }
  }

  // As little as is enough.
  void offload() {
    TrainingJob job = job_;
    // FSDP offloads the optimizer only with the parameters.
    job.offloads_optimizer |= job.framework == Framework::fsdp && !job.offloads_parameters;
    for (const Offload &each : kOffloads) {
      if (std::exchange(job.*each.is_on, true)) continue;
      const std::vector<std::string> names = offload_names(job);
      if (offer(attempt(with("offload", join(names, ","))), "Offload the " + join(names, " and "))) return;
    }
  }

  void shorten_context() {
    for (int64_t context = round_context(context_ / 2); context >= kShortestContext;
         context = round_context(context / 2)) {
      const auto trial = attempt(with("context", format("{}", context)), [](Options & /*options*/) {});
      if (offer(trial, format("Shorten the context to {}", format_count(context)))) return;
    }
  }

  void train_less() {
    if (job_.method == TrainMethod::full && job_.optimizer == Optimizer::adamw) {
      offer(attempt_at_a_cost("optimizer", "adamw-8bit"), "Keep the optimizer in 8 bits");
    }
    if (job_.method == TrainMethod::full && offer(attempt_at_a_cost("train", "lora"), "Train adapters only")) return;
    if (job_.method != TrainMethod::qlora)
      offer(attempt_at_a_cost("train", "qlora"), "Train adapters on 4-bit weights");
  }

  const TrainingJob &job_;
};

}  // namespace

std::vector<Remedy> TrainingPlan::remedies() const {
  return fits() ? std::vector<Remedy>() : TrainingRemedies(*this).find();
}

}  // namespace accelplan
