#include <algorithm>
#include <cmath>

#include "base/units.hpp"
#include "planner/remedy_finder.hpp"
#include "serve/workload.hpp"

namespace accelplan {
namespace {

constexpr int64_t kSmallBatch = 32, kUsefulContext = 8192;
constexpr double kUtilizations[] = {0.75, 0.8, 0.85, 0.9, 0.95};

class ServingRemedies final : RemedyFinder {
 public:
  explicit ServingRemedies(const PlanReport &plan) : RemedyFinder(plan), resolved_(plan.details.options) {}

  std::vector<Remedy> find() {
    extend_context();
    if (!keep_the_workload()) {
      lighten_traffic();
      relax_settings();
      drop_inputs();
      shorten_context();
      lower_concurrency();
      trim_working_memory();
      use_fp8_cache();
      quantize();
      if (is_one_own_machine()) use_gguf();
      add_hardware();
    }
    return std::move(remedies_);
  }

 private:
  // Who rents, or has several machines, is after more than llama.cpp serves. A command's own engine cannot change.
  bool is_one_own_machine() const {
    const auto machines = plan_.topology().machines();
    return machines.size() == 1 && machines.front().instance == nullptr && options_.keep_defaults != true &&
           !options_.input_tokens;
  }

  void lighten_traffic() {
    if (!plan_.traffic) return;
    // To two digits, on the side that holds.
    const auto round = [](double value, double (*toward)(double)) {
      const double unit = std::pow(10, std::floor(std::log10(value)) - 1);
      return format("{:.12g}", toward(value / unit) * unit);
    };
    const Traffic &traffic = *plan_.traffic;
    if (options_.rate && traffic.max_requests_per_s > 0) {
      const std::string rate = round(0.999 * traffic.max_requests_per_s, std::floor);
      offer(attempt(with("rate", rate)), format("Lower the rate to {} a second", rate));
    }
    Remedy relaxed = base_;
    const auto relax = [&](std::string_view name, std::optional<double> limit, double seconds) {
      if (limit && seconds > *limit) set_flag(relaxed.options, name, round(1.001 * seconds * 1000, std::ceil) + "ms");
    };
    relax("ttft", options_.ttft, traffic.ttft_s);
    relax("tpot", options_.tpot, traffic.tpot_s);
    if (relaxed.options != base_.options) offer(attempt(relaxed), "Allow slower answers");
    if (plan_.prefill) offer(attempt(with("disaggregate", "false")), "Prefill and decode in one group");
  }

  void relax_settings() {
    const Release &engine = *plan_.engine.release;
    if (plan_.engine.version != engine.newest && std::string_view(plan_.reasons.front().code) == "unsupported") {
      offer(attempt(with("engine", format("{}@{}", engine.name, engine.newest))),
            format("Use {} {}", engine.title, engine.newest));
    }
    if (resolved_.kv_dtype == KvDtype::fp8) {
      offer(attempt(with("kv-dtype", plan_.request.model->fp8_kv_cache ? "bfloat16" : "auto")),
            "Keep the cache in 16 bits");
    }
    if (options_.dtype && !offer(attempt(with("dtype", "bfloat16")), "Load in bfloat16")) {
      offer(attempt(with("dtype", "float16")), "Load in float16");
    }
    if (options_.dcp > 1) offer(attempt(with("dcp", "1")), "Run without dcp");
    if (options_.kv_cache_size) resize_pool();
    if (!restore_utilization()) raise_utilization();
  }

  bool restore_utilization() {
    if (!options_.utilization && options_.keep_defaults != true) return false;
    auto trial = attempt(base_, [](Options &options) { options.utilization.reset(), options.keep_defaults.reset(); });
    if (!trial || trial->plan.context < context_) return false;
    const double utilization = *details_of(trial->plan).options.utilization;
    set_flag(trial->remedy.options, "utilization", format("{}", utilization));
    return offer(trial, format("Set the utilization to {}", utilization));
  }

  // No further than it takes to hold a useful context, since the engine keeps the rest for what it allocates later.
  template <typename Attempt>
  std::optional<Trial> at_higher_utilization(const Attempt &attempt_with) const {
    const Accelerator *card = plan_.group.accelerator;
    // The ledger cannot vouch for what would be left.
    if (options_.kv_cache_size || plan_.has_unknown_overheads() || (card != nullptr && card->shares_host_memory))
      return std::nullopt;
    std::optional<Trial> best;
    for (const double utilization : kUtilizations) {
      if (utilization <= resolved_.utilization) continue;
      auto trial = attempt_with(with("utilization", format("{}", utilization)));
      if (!trial || trial->plan.is_doubtful) continue;
      best = std::move(trial);
      if (best->plan.context >= kUsefulContext || best->plan.context == options_.context ||
          best->plan.context_source == ContextSource::model)
        break;
    }
    return best;
  }

  static std::string raising_words(const Trial &trial) {
    return format("Raise the utilization to {}", text_named(trial.remedy.options, "utilization"));
  }

  void raise_utilization() {
    if (const auto trial = at_higher_utilization([&](Remedy remedy) { return attempt(std::move(remedy)); }))
      offer(trial, raising_words(*trial));
  }

  void resize_pool() {
    auto trial = attempt(base_, [](Options &options) { options.kv_cache_size.reset(); });
    if (!trial || trial->plan.context < context_) return;
    const RankGroup &group = trial->plan.group;
    const int64_t bytes = group.tightest_stage().group_bytes(LedgerGroup::kv_cache) - group.error_bytes;
    offer(attempt(with("kv-cache-size", format("{}MiB", bytes / kMiB))),
          format("Size the KV cache to {}", format_gib(bytes)));
  }

  void drop_inputs() {
    const Workload workload(plan_);
    if (!workload.loads_encoders()) return;
    if (options_.videos != 0 && workload.kernels().has(Effect::video_tokens) &&
        offer(attempt(with("videos", "0")), "Take no videos")) {
      return;
    }
    offer(attempt(with("text-only", "true")), "Serve text only");
  }

  std::optional<Trial> at_longest_context(Remedy remedy) const {
    auto trial = attempt(std::move(remedy), [](Options &options) { options.context.reset(); });
    if (!trial || trial->plan.context >= context_) return std::nullopt;
    set_flag(trial->remedy.options, "context", format("{}", trial->plan.context));
    return trial;
  }

  void shorten_context() {
    if (const auto trial = at_longest_context(base_)) {
      offer(trial, format("Shorten the context to {}", format_count(trial->plan.context)));
      return;
    }
    // The engine's share may hold no context at all.
    if (!remedies_.empty() || !options_.context) return;
    if (const auto trial = at_higher_utilization([&](Remedy remedy) { return at_longest_context(std::move(remedy)); }))
      offer(trial, format("{}, with a context of {}", raising_words(*trial), format_count(trial->plan.context)));
  }

  void lower_concurrency() {
    int64_t fits = 0, fails = options_.concurrency.value_or(1);
    while (fails - fits > 1) {
      const int64_t middle = fits == 0 ? 1 : (fits + fails) / 2;
      (attempt(with("concurrency", format("{}", middle))) ? fits : fails) = middle;
    }
    if (fits > 0)
      offer(attempt(with("concurrency", format("{}", fits))), format("Serve {} at once", format_count(fits)));
  }

  void trim_working_memory() {
    const int64_t batch = std::max(kSmallBatch, options_.concurrency.value_or(1));
    if (batch >= resolved_.max_seqs) return;
    offer(attempt(with("max-seqs", format("{}", batch))), format("Batch at most {} sequences", batch));
  }

  void use_fp8_cache() {
    if (resolved_.kv_dtype == KvDtype::fp8 || plan_.has_unknown_overheads()) return;
    Remedy remedy = with("kv-dtype", "fp8");
    remedy.changes_quality = true;
    offer(attempt(std::move(remedy)), "Keep the cache in FP8");
  }

  // The mildest format that is enough; failing that, the strongest with a shorter context.
  void quantize() {
    // We do not know which kernels other vendors' builds have.
    if (plan_.has_unknown_overheads()) return;
    const auto quantized = [&](Quant quant) {
      Remedy remedy = with("quant", std::string(name_of(quant)));
      Options options = options_;
      options.quant = quant;
      const Workload workload(*plan_.request.model, plan_.engine, options, plan_.group.accelerator, context_);
      remedy.changes_quality = workload.requantized().has_value();
      remedy.needs_checkpoint = workload.needs_other_checkpoint();
      return remedy;
    };
    for (const Quant quant : {Quant::fp8, Quant::int8, Quant::awq, Quant::gptq}) {
      if (offer(attempt(quantized(quant)), format("Quantize the weights to {}", name_of(quant)))) return;
    }
    if (!remedies_.empty()) return;
    if (const auto trial = at_longest_context(quantized(Quant::awq))) {
      offer(trial, format("Quantize the weights to awq, with a context of {}", format_count(trial->plan.context)));
    }
  }

  const Options &resolved_;
};

}  // namespace

std::vector<Remedy> serving_remedies(const PlanReport &plan) { return ServingRemedies(plan).find(); }

}  // namespace accelplan
