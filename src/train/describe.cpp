// What a training plan tells its reader beside the ledger.
#include "plan/describe.hpp"

#include "base/units.hpp"
#include "train/framework.hpp"
#include "train/plan.hpp"

namespace accelplan {
namespace {

void write_settings(JsonWriter &json, const FrameworkSettings &settings) {
  json.key("settings").object([&] {
    json.key("file_name").value_or_null(settings.file_name);
    json.key("file_text").value_or_null(settings.file_text);
    json.key("file_variable").value_or_null(settings.file_variable);
    json.field("arguments", settings.arguments);
    write_named_texts(json.key("env"), settings.env);
    json.field("notes", settings.notes);
  });
}

}  // namespace

std::string TrainingPlan::layout_words() const {
  const TrainingLayout &layout = choice.layout;
  return format("{}, ZeRO {}, micro-batch {}, recompute {}", Plan::layout_words(), layout.zero, layout.micro_batch,
                name_of(layout.recompute));
}

std::string TrainingPlan::caveats() const {
  std::string words = host_bytes() > 0 ? format("; takes {} of each host", format_gib(host_bytes())) : "";
  const auto estimate = speed();
  if (estimate && *estimate->mfu < kSlowFlopsShare)
    words += format("; slow, at {:.0f}% of peak FLOPs", 100 * *estimate->mfu);
  return words;
}

EngineLabel TrainingPlan::engine_label() const {
  return {framework.name, framework.title, framework.version, framework.profile, "PyTorch's memory tracker"};
}

std::vector<std::string> TrainingPlan::assumptions() const {
  std::vector<std::string> uncounted = {"a second model, as in DPO or distillation", "evaluation"};
  for (std::string &assumption : memory_assumptions(choice.job, choice.layout))
    uncounted.push_back(std::move(assumption));
  return uncounted;
}

void TrainingPlan::add_warnings(std::vector<std::string> &warnings) const {
  const Options &options = request.options;
  if (parse_engine_version(framework.version) != parse_engine_version(framework.profile)) {
    warnings.push_back(format("{} {} is not the release whose rules were read; this plan uses those of {}",
                              framework.release->package, framework.version, framework.profile));
  }
  if (choice.job.method == TrainMethod::qlora && peak_.busiest.expert_layers > 0 && !kept_format(choice.job)) {
    warnings.emplace_back("bitsandbytes leaves the experts in 16 bits, so QLoRA saves little on this model");
  }
  if (!fits()) return;
  if (options.global_batch && !options.dp && options.goal != Goal::devices && choice.layout.ranks() < usable_ranks) {
    warnings.push_back(
        format("only {} of {} ranks work: no layout on more fits a global batch of {}; a multiple of {} suits them all",
               choice.layout.ranks(), usable_ranks, format_count(*options.global_batch), usable_ranks));
  }
  if (host_bytes() > 0 && !choice.host_total_bytes) {
    warnings.push_back(
        format("offloading keeps {} in each machine's memory, whose size is unknown", format_gib(host_bytes())));
  }
  if (choice.machines > 1 && !network_rate(instances_holding(topology(), choice.placement.devices)) &&
      !request.model->is_only_a_size()) {
    warnings.push_back(format("the network is unknown, so the step time and the layout assume {:.0f} Gb/s a machine",
                              placed_links().network_bytes_per_s() * 8 / 1e9));
  }
  if (const auto batch = options.global_batch; batch && choice.layout.micro_batches < choice.layout.pp) {
    warnings.push_back(format("a global batch of {} does not fill the pipeline", format_count(*batch)));
  }
}

void TrainingPlan::write_workload(JsonWriter &json) const {
  const TrainingLayout &layout = choice.layout;
  const auto time = hours();
  json.key("serving").null();
  json.key("training").object([&] {
    json.field("method", name_of(choice.job.method)).field("context", context);
    json.field("context_source", kContextSourceNames[static_cast<size_t>(context_source)]);
    json.field("max_context", max_context()).field("zero", layout.zero).field("shard", layout.shard);
    json.field("micro_batch", layout.micro_batch).field("micro_batches", layout.micro_batches);
    json.field("global_batch", layout.global_batch()).field("recompute", name_of(layout.recompute));
    json.field("sequence_parallel", layout.sequence_parallel);
    json.field("host_bytes", host_bytes()).field("host_total_bytes", choice.host_total_bytes);
    json.field("days", time ? std::optional(rounded(*time / 24, 1e6)) : std::nullopt).field("usd", rounded(usd(), 100));
    write_settings(json, settings());
  });
}

}  // namespace accelplan
