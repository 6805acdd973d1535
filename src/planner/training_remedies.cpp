#include <algorithm>
#include <cmath>

#include "base/text.hpp"
#include "base/units.hpp"
#include "planner/remedy_finder.hpp"
#include "train/plan.hpp"
#include "train/rules.hpp"

namespace accelplan {
namespace {

constexpr int64_t kShortestContext = 256, kWidestScriptAxis = 64, kShareSteps = 20;

class TrainingRemedies final : RemedyFinder {
 public:
  explicit TrainingRemedies(const Plan &plan) : RemedyFinder(plan), job_(job_of(plan, plan.group.accelerator)) {}

  std::vector<Remedy> find() {
    extend_context();
    if (!keep_the_workload()) {
      change_what_is_unsupported();
      split_in_the_script();
      spend_less_on_the_same_job();
      make_room_for_the_generator();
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
    for (const Registered &other : frameworks()) {
      const auto &framework = static_cast<const Framework &>(*other.releases().back());
      if (!framework.is_fallback || framework.name == job_.framework->name) continue;
      offer(attempt(with("engine", framework.name)), "Train with " + framework.title);
    }
  }

  // The axes that the framework accepts, but a search does not propose.
  void split_in_the_script() {
    for (const TrainingAxis axis : {TrainingAxis::ep, TrainingAxis::cp, TrainingAxis::tp}) {
      const std::string_view name = name_of(axis);
      if (proposes_axis(job_, axis)) continue;
      for (int64_t size = 2; size <= std::min(kWidestScriptAxis, plan_.topology().device_count()); size *= 2) {
        if (!accepts_axis(job_, axis, size)) continue;
        if (offer(attempt(with(name, format("{}", size))), format("Use {} {}, with your script's help", name, size)))
          return;
      }
    }
  }

  void spend_less_on_the_same_job() {
    if (!job_.fused_loss) offer(attempt(with("fused-loss", "true")), "Fuse the loss with the head");
    if (job_.unfused_optimizer) offer(attempt(with("unfused-optimizer", "false")), "Use the fused AdamW");
    if (job_.defers_gradient_sync)
      offer(attempt(with("defer-gradient-sync", "false")), "Reduce gradients after each micro-batch");
    if (job_.upcasts) offer(attempt(with("upcast", "false")), "Leave out peft's cast to 32 bits");
    if (job_.base_dtype == BaseDtype::float32) {
      offer(attempt(with("base-dtype", "bfloat16")), "Load the frozen weights in 16 bits");
    }
    if (job_.has_reference && job_.objective == Objective::dpo) {
      offer(attempt(with("reference-model", "false")), "Score the pairs with the reference model beforehand");
    }
  }

  void make_room_for_the_generator() {
    if (job_.generator_share == 0) return;
    if (!job_.generator_sleeps)
      offer(attempt(with("generator-sleeps", "true")), "Let the generator sleep in each step");
    // The nearest share that suits both, in twentieths; failing that, with a generator that sleeps.
    for (const bool adds_sleep : {false, true}) {
      for (int64_t step = 1; step < 2 * kShareSteps && !(adds_sleep && job_.generator_sleeps); ++step) {
        const int64_t steps = std::llround(job_.generator_share * kShareSteps) + (step % 2 == 0 ? step : -step - 1) / 2;
        if (steps < 1 || steps >= kShareSteps) continue;
        const double share = static_cast<double>(steps) / kShareSteps;
        Remedy remedy = with("generator-share", format("{}", share));
        if (adds_sleep) set_flag(remedy.options, "generator-sleeps", "true");
        if (offer(attempt(std::move(remedy)), format("Give the generator {} of each device{}", share,
                                                     adds_sleep ? ", and let it sleep in each step" : ""))) {
          return;
        }
      }
    }
    for (int64_t tp = 2 * job_.generator_tp; tp <= std::min(kWidestScriptAxis, plan_.usable_ranks); tp *= 2) {
      if (offer(attempt(with("generator-tp", format("{}", tp))), format("Split the generator over {} devices", tp)))
        return;
    }
  }

  // As little as is enough.
  void offload() {
    TrainingJob job = job_;
    job.offloads_optimizer |= job.framework->offloads_together && !job.offloads_parameters;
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
    const bool has_routed = has_experts(*job_.model);
    if (job_.method != TrainMethod::full && job_.adapts_experts && has_routed) {
      offer(attempt_at_a_cost("lora-experts", "false"), "Keep the adapters off the experts");
    }
    Remedy remedy = with("train", "qlora");
    remedy.changes_quality = true;
    if (job_.base_dtype == BaseDtype::int8 || job_.base_dtype == BaseDtype::float32) {
      set_flag(remedy.options, "base-dtype", "bfloat16");
    }
    if (job_.method != TrainMethod::qlora && offer(attempt(remedy), "Train adapters on 4-bit weights")) return;
    if (!has_routed || job_.quantizes_experts) return;
    set_flag(remedy.options, "quantize-experts", "true");
    if (offer(attempt(remedy), "Train adapters on 4-bit weights, the experts' too") || !job_.adapts_experts) return;
    set_flag(remedy.options, "lora-experts", "false");
    offer(attempt(remedy), "Keep the experts in 4 bits, with no adapters");
  }

  TrainingJob job_;
};

}  // namespace

std::vector<Remedy> training_remedies(const PlanReport &plan) { return TrainingRemedies(plan).find(); }

}  // namespace accelplan
