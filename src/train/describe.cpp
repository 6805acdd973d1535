// What a training plan tells its reader beside the ledger.
#include <algorithm>

#include "base/text.hpp"
#include "base/units.hpp"
#include "train/adapters.hpp"
#include "train/plan.hpp"
#include "train/settings.hpp"
#include "train/step_time.hpp"

namespace accelplan {
namespace {

// Below this share of the peak a job mostly waits for its links, which no published run checks.
constexpr double kSlowFlopsShare = 0.15;

class TrainingDescriber {
 public:
  explicit TrainingDescriber(const Plan &plan)
      : plan_(plan),
        group_(plan.group),
        device_(group_.stages.front().memory),
        job_(job_of(plan, group_.accelerator)),
        layout_{group_.mesh, *group_.step},
        busiest_(TrainingMemory(job_, device_).peak(layout_).busiest) {}

  PlanDetails describe() const {
    PlanDetails details = common_details(plan_, Goal::throughput, warnings());
    resolve_options(details.options);
    details.max_context = max_context();
    details.speed = speed();
    if (details.speed && details.options.tokens) {
      details.hours = real(*details.options.tokens) / details.speed->total_tokens_per_s / 3600;
      if (details.usd_per_hour) details.usd = *details.hours * *details.usd_per_hour;
    }
    details.job = framework_settings(job_, layout_, group_.machines, group_.accelerator);
    details.runs_under = job_.framework->title_for(job_, layout_);
    details.assumptions = memory_assumptions(job_, layout_);
    details.reserved_bytes = reserved_bytes(/*expands_segments=*/false);
    details.expandable_bytes = reserved_bytes(/*expands_segments=*/true);
    details.layout_words += format(", ZeRO {}, micro-batch {}, recompute {}", layout_.zero, layout_.micro_batch,
                                   name_of(layout_.recompute));
    if (host_bytes() > 0) details.caveats = format("; takes {} of each host", format_gib(host_bytes()));
    if (details.speed && *details.speed->mfu < kSlowFlopsShare) {
      details.caveats += format("; slow, at {:.0f}% of peak FLOPs", 100 * *details.speed->mfu);
    }
    return details;
  }

  // Nothing is known of a bare size beyond what was asked.
  int64_t max_context() const {
    return std::max(plan_.fits() ? plan_.context : 0, job_.model->is_only_a_size() ? 0 : longest_context());
  }

 private:
  int64_t host_bytes() const { return group_.host.used_bytes(); }
  int64_t reserved_bytes(bool expands_segments) const {
    TrainingJob job = job_;
    job.expands_segments = expands_segments;
    return TrainingMemory(job, device_).ledgers(layout_)[group_.slack.stage].used_bytes();
  }
  std::optional<double> network() const {
    return network_rate(instances_holding(plan_.topology(), group_.placement.devices));
  }
  MeshLinks links() const {
    const std::vector<int64_t> &devices = group_.placement.devices;
    return {plan_.topology(), {devices.begin(), devices.begin() + std::ssize(devices) / group_.machines}, network()};
  }

  std::vector<std::string> warnings() const {
    const Options &options = plan_.request.options;
    const Framework &framework = *job_.framework;
    std::vector<std::string> warnings;
    if (plan_.engine.number != parse_version(framework.since)) {
      warnings.push_back(format("{} {} is not the release whose rules were read; this plan uses those of {}",
                                framework.package, plan_.engine.version, framework.since));
    }
    warn_of_job(warnings);
    if (!plan_.fits()) return warnings;
    if (!options.dp && options.goal != Goal::devices && layout_.ranks() < plan_.usable_ranks) {
      const std::string idle =
          format("only {} of {} ranks work: no layout on more ", layout_.ranks(), plan_.usable_ranks);
      warnings.push_back(options.global_batch && *options.global_batch % plan_.usable_ranks != 0
                             ? idle + format("suits a global batch of {}; a multiple of {} suits them all",
                                             format_count(*options.global_batch), plan_.usable_ranks)
                             : idle + "both fits and is faster; give dp to use them all");
    }
    if (host_bytes() > 0 && !group_.host_total_bytes) {
      warnings.push_back(
          format("offloading keeps {} in each machine's memory, whose size is unknown", format_gib(host_bytes())));
    }
    if (group_.machines > 1 && !network() && !job_.model->is_only_a_size()) {
      warnings.push_back(format("the network is unknown, so the step time and the layout assume {:.0f} Gb/s a machine",
                                links().network_bytes_per_s() * 8 / 1e9));
    }
    if (options.global_batch && layout_.micro_batches < layout_.pp) {
      warnings.push_back(
          format("a global batch of {} does not fill the pipeline", format_count(*options.global_batch)));
    }
    return warnings;
  }

  void warn_of_job(std::vector<std::string> &warnings) const {
    if (job_.quantizes() && !job_.quantizes_experts && busiest_.expert_layers > 0 && !kept_format(job_)) {
      warnings.emplace_back(
          "bitsandbytes leaves the experts in 16 bits, so quantizing saves little on this model; axolotl and Unsloth "
          "can quantize them too, which quantize-experts plans");
    }
    if (const auto idle = idle_targets(job_); !idle.empty()) {
      warnings.push_back(
          format("no projection of the layers is named {}, so no adapter is counted there", quote(join(idle, ", "))));
    }
    const auto positions = context_limit(*job_.model, plan_.request.options);
    if (plan_.context > positions.value_or(INT64_MAX) && !enforced_context(*job_.model, plan_.request.options)) {
      warnings.push_back(format("a context of {} is longer than the {} that the model was made for",
                                format_count(plan_.context), format_count(*positions)));
    }
    if (job_.objective == Objective::dpo && layout_.micro_batch % 2 != 0) {
      warnings.emplace_back("a DPO pair is two sequences, so an odd micro-batch needs a trainer that packs pairs");
    }
    if (job_.objective == Objective::grpo) warnings.emplace_back("the step time leaves out generation and rewards");
  }

  void resolve_options(Options &options) const {
    options.ep = layout_.ep;
    if (job_.framework->folds_experts && has_experts(*job_.model)) options.expert_tp = layout_.expert_tp();
    if (job_.lora_rank > 0) {
      options.lora_rank = job_.lora_rank;
      options.lora_targets = targets_text(job_);
      if (has_experts(*job_.model)) options.lora_experts = job_.adapts_experts;
    }
    options.objective = job_.objective;
    if (job_.objective != Objective::sft) options.reference_model = job_.has_reference;
    options.zero = layout_.zero;
    options.shard = layout_.shard;
    options.micro_batch = layout_.micro_batch;
    options.global_batch = layout_.global_batch();
    options.recompute = layout_.recompute;
    options.precision = job_.precision;
    options.optimizer = job_.optimizer;
    options.offload = offload_names(job_);
    options.sequence_parallel = layout_.sequence_parallel;
    options.chunked_loss = job_.chunked_loss;
    options.compile = job_.compiled;
  }

  int64_t longest_context() const {
    // Lengths that the layout can cut into equal pieces.
    const int64_t unit = (layout_.cp > 1 ? 2 * layout_.cp : 1) * (layout_.sequence_parallel ? layout_.tp : 1);
    const int64_t limit =
        std::min(context_limit(*job_.model, plan_.request.options).value_or(kLongestContext), kLongestContext);
    const int64_t host_share = group_.host_total_bytes.value_or(INT64_MAX) / (layout_.ranks() / group_.machines);
    int64_t held = 0, too_long = limit / unit + 1;
    while (too_long - held > 1) {
      const int64_t middle = (held + too_long) / 2;
      TrainingJob job = job_;
      job.context = middle * unit;
      const auto peak = TrainingMemory(job, device_).peak(layout_);
      (peak.bytes <= device_.total_bytes && peak.host_bytes <= host_share ? held : too_long) = middle;
    }
    return held * unit;
  }

  std::optional<Speed> speed() const {
    const StepTime time(job_, device_);
    if (!plan_.fits() || !time.is_known()) return std::nullopt;
    MeshLinks placed = links();
    const double seconds = time.seconds(layout_, busiest_, placed), flops_share = time.flops_share(layout_, seconds);
    const bool is_like_fitted_runs = flops_share >= kSlowFlopsShare && is_from(group_.accelerator, "NVIDIA") &&
                                     device_.card_share == 1 && layout_.cp == 1 && busiest_.expert_layers == 0 &&
                                     !job_.offloads_optimizer && !job_.offloads_parameters &&
                                     job_.precision != Precision::fp32 && job_.objective == Objective::sft;
    return Speed{
        .total_tokens_per_s = real(layout_.global_batch()) * real(plan_.context) / seconds,
        .step_s = seconds,
        .step_median_error = is_like_fitted_runs ? std::optional(calibration<StepFit>().median_error) : std::nullopt,
        .mfu = flops_share};
  }

  const Plan &plan_;
  const RankGroup &group_;
  const RankMemory &device_;
  TrainingJob job_;
  TrainingLayout layout_;
  StageWork busiest_;
};

}  // namespace

int64_t longest_training_context(const Plan &plan) { return TrainingDescriber(plan).max_context(); }

PlanDetails describe_training(const Plan &plan) { return TrainingDescriber(plan).describe(); }

}  // namespace accelplan
