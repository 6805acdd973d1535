#include "base/checked.hpp"
#include "base/units.hpp"
#include "offload/options.hpp"
#include "planner/remedy_finder.hpp"
#include "serve/engines/llama_cpp.hpp"

namespace accelplan {
namespace {

constexpr Quant kUsualMixes[] = {Quant::Q8_0,   Quant::Q6_K,    Quant::Q5_K_M, Quant::Q4_K_M, Quant::IQ4_XS,
                                 Quant::Q3_K_M, Quant::IQ3_XXS, Quant::IQ2_M,  Quant::IQ2_XXS};
// With more bits than this, a mix is not worth leaving weights on the host for.
constexpr Quant kPlainMix = Quant::Q4_K_M;
// Raising Metal's limit to all but this much of a Mac's memory leaves the system enough.
constexpr int64_t kLeftToSystem = 4 * kGiB;
constexpr int64_t kHostStep = 16 * kGiB;

class OffloadRemedies final : RemedyFinder {
 public:
  explicit OffloadRemedies(const PlanReport &plan) : RemedyFinder(plan) {}

  std::vector<Remedy> find() {
    extend_context();
    if (!keep_the_workload() || options_.keep_defaults == true) {
      mend_cache();
      shorten_context();
      if (options_.concurrency > 1) offer(attempt(with("concurrency", "1")), "Serve 1 at once");
      raise_limit();
      use_gguf();
      add_host_memory();
      if (remedies_.empty()) add_hardware();
    }
    return std::move(remedies_);
  }

 private:
  void mend_cache() {
    const bool is_refused = std::string_view(plan_.reasons.front().code) == "unsupported";
    if (options_.flash_attention == false) offer(attempt(with("flash-attention", "true")), "Use flash attention");
    if (!is_refused && options_.kv_dtype >= KvDtype::q8_0) return;
    const std::string type = is_refused ? "f16" : "q8_0";
    Remedy remedy = with("kv-dtype", type);
    if (options_.kv_value_dtype) set_flag(remedy.options, "kv-value-dtype", type);
    remedy.changes_quality = !is_refused;
    offer_as_placed(std::move(remedy), "Keep the cache in " + type);
  }

  // Where the placement alone would mend the plan, another change counts only if it does so with the given one.
  void offer_as_placed(Remedy remedy, const std::string &message) {
    if (remedies_.empty() || search_plan(with_remedy(plan_.request, remedy), Effort::only_room))
      offer(attempt(std::move(remedy)), message);
  }

  void shorten_context() {
    auto trial = attempt(base_, [](Options &options) { options.context.reset(); });
    if (!trial || trial->plan.context >= context_) return;
    set_flag(trial->remedy.options, "context", format("{}", trial->plan.context));
    offer(trial, format("Shorten the context to {}", format_count(trial->plan.context)));
  }

  void raise_limit() {
    const Accelerator *chip = plan_.group.accelerator;
    const BackEnd *back_end = static_cast<const LlamaCpp &>(*plan_.engine.release).back_end_of(chip);
    if (chip == nullptr || back_end == nullptr || !back_end->maps_file || !chip->marketed_gb) return;
    const int64_t needed =
        round_up(checked_add(plan_.group.tightest_stage().used_bytes(), plan_.group.error_bytes), kGiB);
    if (needed > checked_integer(*chip->marketed_gb * kGiB) - kLeftToSystem) return;
    Remedy remedy = base_;
    set_flag(remedy.hardware, "device-memory", format("{}GiB", needed / kGiB));
    offer(attempt(std::move(remedy)),
          format("Raise Metal's limit with sudo sysctl iogpu.wired_limit_mb={}", needed / kMiB));
  }

  void add_host_memory() {
    if (std::string_view(plan_.reasons.back().code) != "host" ||
        plan_.topology().machines().front().instance != nullptr)
      return;
    const int64_t needed = round_up(checked_add(plan_.group.host.used_bytes(), kLeftToSystem), kHostStep);
    Remedy remedy = base_;
    set_flag(remedy.hardware, "host-memory", format("{}GiB", needed / kGiB));
    offer(attempt(std::move(remedy)), format("Give the host {} GiB", needed / kGiB));
  }
};

}  // namespace

void RemedyFinder::use_gguf() {
  if (plan_.offload && !remedies_.empty() && options_.keep_defaults == true) return;
  const int64_t weights = (plan_.offload ? plan_.offload->model : plan_.request.model)->weight_bytes;
  for (const Quant mix : kUsualMixes) {
    Remedy remedy = with("quant", std::string(name_of(mix)));
    if (!plan_.offload) set_flag(remedy.options, "engine", std::string(kGgufEngine));
    for (const auto &[axis, off] : unused_axes(options_)) set_flag(remedy.options, axis, off);
    remedy.changes_quality = remedy.needs_checkpoint = true;
    const auto trial = attempt(std::move(remedy));
    if (!trial) continue;
    const LayerSplit &offload = *trial->plan.offload;
    const bool is_split = offload.host_weight_bytes > 0 && !offload.device_slots.empty();
    if (plan_.offload ? offload.model->weight_bytes >= weights : is_split && mix < kPlainMix) continue;
    const std::string message =
        format("Run its {} GGUF{}{}", name_of(mix), plan_.offload ? "" : format(" under {}", kGgufEngine),
               is_split ? format(", with {} of it on the host", format_gib(offload.host_weight_bytes)) : "");
    if (offer(trial, message)) return;
  }
}

std::vector<Remedy> offload_remedies(const PlanReport &plan) { return OffloadRemedies(plan).find(); }

}  // namespace accelplan
