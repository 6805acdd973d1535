#include "plan/json.hpp"

#include <cmath>

#include "base/checked.hpp"
#include "model/describe.hpp"

namespace accelplan {
namespace {

bool has_unlike_devices(const Topology &topology) {
  return std::ranges::any_of(topology.layouts(), [&](const auto &layout) {
    return std::ranges::any_of(
        layout->devices(), [&](const Device &device) { return device.accelerator != topology.device(0).accelerator; });
  });
}

double rounded(double value, double scale) { return std::round(value * scale) / scale; }
std::optional<double> rounded(std::optional<double> value, double scale) {
  return value ? std::optional(rounded(*value, scale)) : std::nullopt;
}

void write_verdict(JsonWriter &json, const PlanReport &plan) {
  json.field("fits", plan.fits()).field("tight", plan.is_tight());
  json.key("reasons").array(plan.reasons, [&](const Reason &reason) {
    json.object([&] {
      json.field("code", reason.code).field("message", reason.message).field("short_bytes", reason.short_bytes);
    });
  });
  json.key("remedies").array(plan.remedies, [&](const Remedy &remedy) {
    json.object([&] {
      json.field("message", remedy.message);
      write_named_texts(json.key("options"), remedy.options);
      write_named_texts(json.key("hardware"), remedy.hardware);
      json.field("changes_quality", remedy.changes_quality).field("needs_checkpoint", remedy.needs_checkpoint);
    });
  });
}

void write_parallel(JsonWriter &json, const MeshAxes &parallel) {
  json.key("parallel").object([&] {
    json.field("tp", parallel.tp).field("pp", parallel.pp).field("dp", parallel.dp).field("cp", parallel.cp);
    json.field("ep", parallel.ep).field("expert_parallel", parallel.expert_parallel).field("servers", parallel.servers);
  });
}

void write_ranks(JsonWriter &json, const PlanReport &plan) {
  const Topology &topology = plan.topology();
  const auto slice = plan.group.slice;
  int64_t rank = 0;
  json.key("ranks").array(plan.group.placement.devices, [&](int64_t id) {
    const int64_t machine_index = topology.machine_of(id), index = topology.driver_index(id);
    const Machine &machine = topology.machines()[static_cast<size_t>(machine_index)];
    const Device &device = topology.device(id);
    json.object([&] {
      json.field("machine", machine.name).field("index", index);
      json.field("accelerator", device.accelerator != nullptr ? device.accelerator->id.c_str() : nullptr);
      json.key("uuid").value_or_null(topology.uuid(id));
      json.field("stage", plan.group.stage_of(rank++));
      json.field("instance", machine.instance != nullptr ? machine.instance->id.c_str() : nullptr);
      json.field("slice", slice ? device.slices[static_cast<size_t>(*slice)].profile.c_str() : nullptr);
    });
  });
}

void write_ledger_fields(JsonWriter &json, const Ledger &ledger, std::optional<int64_t> total_bytes) {
  json.field("total_bytes", total_bytes).field("used_bytes", ledger.used_bytes());
  for (size_t group = 0; group < std::size(kLedgerGroupNames); ++group) {
    json.field(format("{}_bytes", kLedgerGroupNames[group]), ledger.group_bytes(static_cast<LedgerGroup>(group)));
  }
  json.key("lines").array([&] {
    for (const Ledger::Line &line : ledger.lines) {
      if (line.bytes == 0) continue;
      json.object([&] {
        json.field("name", line.name).field("bytes", line.bytes).field("basis", line.is_exact ? "exact" : "fitted");
        json.field("group", kLedgerGroupNames[static_cast<size_t>(line.group)]);
      });
    }
  });
}

void write_stage(JsonWriter &json, const StageLedger &stage) {
  json.object([&] {
    write_ledger_fields(json, stage, stage.memory.total_bytes);
    json.field("allocator_slack_bytes", stage.line_bytes(kAllocatorSlack));
    json.field("total_is_estimate", stage.memory.is_estimate).field("layers", stage.layers);
    const Accelerator *card = stage.memory.accelerator;
    json.field("accelerator", card != nullptr && card->in_catalog ? card->id.c_str() : nullptr);
  });
}

void write_host(JsonWriter &json, const RankGroup &group) {
  json.key("host");
  group.host.used_bytes() == 0 ? json.null()
                               : json.object([&] { write_ledger_fields(json, group.host, group.host_total_bytes); });
}

void write_offload(JsonWriter &json, const PlanReport &plan) {
  const LayerSplit &offload = *plan.offload;
  json.field("quant", offload.model->quantization).field("weight_bytes", offload.model->weight_bytes);
  json.field("layers", offload.slots).field("gpu_layers", offload.gpu_layers());
  json.field("device_layers", offload.device_slots).field("cpu_moe", offload.cpu_moe);
  json.field("host_weight_bytes", offload.host_weight_bytes).field("summary", plan.details.layout_words);
  json.key("ollama").object([&] {
    const OllamaSettings &ollama = plan.details.ollama;
    json.key("from_model").value_or_null(ollama.from).key("projector").value_or_null(ollama.projector);
    write_named_texts(json.key("env"), ollama.env);
    write_named_texts(json.key("parameters"), ollama.parameters);
    json.field("unmatched", ollama.unmatched);
  });
}

void write_speed(JsonWriter &json, const std::optional<Speed> &speed) {
  json.key("speed");
  if (!speed) {
    json.null();
    return;
  }
  json.object([&] {
    json.field("decode_tokens_per_s", rounded(speed->decode_tokens_per_s, 100));
    json.field("total_tokens_per_s", rounded(speed->total_tokens_per_s, 100));
    json.field("peak_tokens_per_s", rounded(speed->peak_tokens_per_s, 100));
    json.field("prompt_tokens", speed->prompt_tokens);
    json.field("first_token_s", rounded(speed->first_token_s, 1e4));
    json.field("decode_median_error", speed->decode_median_error).field("error", speed->error);
    json.field("step_s", rounded(speed->step_s, 1e4)).field("step_median_error", speed->step_median_error);
    json.field("mfu", rounded(speed->mfu, 1e3));
  });
}

std::optional<double> usd_per_million(std::optional<double> usd_per_hour, std::optional<double> tokens_per_s) {
  if (!usd_per_hour || !(tokens_per_s > 0)) return std::nullopt;
  return rounded(*usd_per_hour / (*tokens_per_s * 3600) * 1e6, 1e4);
}

void write_traffic(JsonWriter &json, const PlanReport &plan) {
  const auto output = static_cast<double>(*plan.request.options.output_tokens);
  const auto write_point = [&](const LoadPoint &point) {
    json.field("requests_per_s", rounded(point.requests_per_s, 1e9))
        .field("concurrency", rounded(point.concurrency, 1e6));
    json.field("output_tokens_per_s", rounded(point.requests_per_s * output, 1e6));
    json.field("ttft_s", rounded(point.ttft_s, 1e7)).field("tpot_s", rounded(point.tpot_s, 1e8));
    json.field("ttft_p99_s", rounded(point.ttft_p99_s, 1e7));
  };
  const Traffic &traffic = *plan.traffic;
  write_point(traffic);
  json.field("max_requests_per_s", rounded(traffic.max_requests_per_s, 1e9));
  json.field("usd_per_million_output_tokens", usd_per_million(plan.usd_per_hour(), traffic.requests_per_s * output));
  json.field("error", traffic.error);
  json.key("curve").array(plan.details.load_curve,
                          [&](const LoadPoint &point) { json.object([&] { write_point(point); }); });
}

void write_disaggregation(JsonWriter &json, const PlanReport &plan) {
  const int64_t devices = plan.group.mesh.ranks() + plan.prefill->group.mesh.ranks();
  json.field("transfer_s", rounded(plan.transfer_s, 1e7))
      .field("devices", devices)
      .field("nodes", plan.machines().size());
  json.field("combined_devices", plan.combined_devices);
  json.field("is_better", plan.fits() && devices < plan.combined_devices.value_or(INT64_MAX));
}

void write_options(JsonWriter &json, const Options &options) {
  json.key("options").object(
      [&] { write_option_fields(json, options, {OptionScope::plan, OptionScope::serving, OptionScope::training}); });
}

void write_alternative(JsonWriter &json, const Alternative &alternative) {
  const PlanDetails &details = alternative.details;
  json.object([&] {
    json.field("purpose", alternative.purpose);
    write_options(json, details.options);
    write_parallel(json, alternative.mesh);
    json.field("max_concurrency", rounded(details.max_concurrency, 100));
    write_speed(json, details.speed);
    json.field("usd_per_hour", rounded(details.usd_per_hour, 1e6));
  });
}

void write_serving(JsonWriter &json, const PlanReport &plan) {
  const PlanDetails &details = plan.details;
  const double concurrency = *details.max_concurrency;
  json.field("context", plan.context)
      .field("context_source", kContextSourceNames[static_cast<size_t>(plan.context_source)]);
  json.field("kv_tokens", checked_integer(concurrency * static_cast<double>(plan.context)));
  json.field("max_context", details.max_context).field("max_concurrency", std::floor(concurrency * 1000) / 1000);
  json.field("max_sequences", details.max_sequences).field("kv_needed_bytes", details.kv_needed_bytes);
  json.field("request_blocks", details.request_blocks).field("block_bytes", details.block_bytes);
  json.key("capacity").array(details.capacity, [&](const auto &point) {
    json.object([&] { json.field("context", point.first).field("max_concurrency", rounded(point.second, 100)); });
  });
}

void write_training(JsonWriter &json, const PlanReport &plan) {
  const PlanDetails &details = plan.details;
  const StepSettings &step = *plan.group.step;
  json.field("method", name_of(*details.options.train)).field("context", plan.context);
  json.field("context_source", kContextSourceNames[static_cast<size_t>(plan.context_source)]);
  json.field("max_context", details.max_context).field("zero", step.zero).field("shard", step.shard);
  json.field("micro_batch", step.micro_batch).field("micro_batches", step.micro_batches);
  json.field("global_batch", details.options.global_batch).field("recompute", name_of(step.recompute));
  json.field("sequence_parallel", step.sequence_parallel).field("objective", name_of(*details.options.objective));
  json.field("runs_under", details.runs_under).field("needed_bytes", plan.group.tightest_stage().needed_bytes());
  json.field("reserved_bytes", details.reserved_bytes).field("expandable_bytes", details.expandable_bytes);
  json.field("host_bytes", plan.group.host.used_bytes()).field("host_total_bytes", plan.group.host_total_bytes);
  json.field("days", details.hours ? std::optional(rounded(*details.hours / 24, 1e6)) : std::nullopt);
  json.field("usd", rounded(details.usd, 100));
  json.key("settings").object([&] {
    const JobSettings &job = details.job;
    json.key("file_name").value_or_null(job.file_name).key("file_text").value_or_null(job.file_text);
    json.key("file_variable").value_or_null(job.file_variable).field("arguments", job.arguments);
    write_named_texts(json.key("env"), job.env);
    json.field("notes", job.notes);
  });
}

}  // namespace

void write_named_texts(JsonWriter &json, const NamedTexts &texts) {
  json.object([&] {
    for (const auto &[name, value] : texts) json.field(name, value);
  });
}

void write_plan_fields(JsonWriter &json, const PlanReport &plan) {
  const Release &engine = *plan.engine.release;
  write_verdict(json, plan);
  json.key("model").object([&] { write_model_fields(json, *plan.request.model); });
  write_options(json, plan.details.options);
  json.key("engine").object([&] {
    json.field("name", engine.name).field("title", engine.title).field("version", plan.engine.version);
    json.field("profile", engine.since).field("fitted_on", engine.fitted_on);
  });
  write_parallel(json, plan.group.mesh);
  json.field("nodes", plan.group.machines).field("hardware_device_count", plan.topology().device_count());
  if (has_unlike_devices(plan.topology())) json.field("hardware_is_mixed", true);
  json.field("devices", plan.group.placement.devices);
  write_ranks(json, plan);
  write_stage(json.key("memory"), plan.group.tightest_stage());
  json.key("stages").array(plan.group.stages, [&](const StageLedger &stage) { write_stage(json, stage); });
  write_host(json, plan.group);
  json.key("offload");
  plan.offload ? json.object([&] { write_offload(json, plan); }) : json.null();
  json.field("spare_bytes", plan.group.slack.bytes).field("error_bytes", plan.group.error_bytes);
  json.field("assumes", plan.details.assumptions);
  if (plan.group.step) {
    json.key("serving").null().key("training").object([&] { write_training(json, plan); });
  } else {
    json.key("serving").object([&] { write_serving(json, plan); }).key("training").null();
  }
  write_speed(json, plan.details.speed);
  plan.traffic ? json.key("traffic").object([&] { write_traffic(json, plan); }) : json.key("traffic").null();
  json.key("disaggregation");
  plan.prefill ? json.object([&] { write_disaggregation(json, plan); }) : json.null();
  json.field("usd_per_hour", rounded(plan.usd_per_hour(), 1e6));
  json.key("alternatives").array(plan.alternatives, [&](const Alternative &other) { write_alternative(json, other); });
  json.field("warnings", plan.details.warnings);
}

void write_choice_prices(JsonWriter &json, const PlanReport &plan, int64_t replicas) {
  const Instance *instance = plan.topology().machines().front().instance;
  const auto price = rounded(plan.usd_per_hour(), 1e6);
  const Speed speed = plan.details.speed.value_or(Speed{});
  const bool is_spot = plan.request.options.spot == true;
  json.key("provider").value_or_null(instance != nullptr ? instance->provider : "");
  json.field("usd_per_hour", price).field("replicas", replicas);
  json.field("usd_per_million_tokens", usd_per_million(price, speed.total_tokens_per_s));
  json.field("usd_per_million_tokens_at_peak",
             usd_per_million(price, speed.peak_tokens_per_s.value_or(0) * static_cast<double>(replicas)));
  json.key("price_region").value_or_null(!price ? "" : is_spot ? instance->spot_price_region : instance->price_region);
  json.key("price_date").value_or_null(!price ? "" : is_spot ? instance->spot_price_date : instance->price_date);
}

}  // namespace accelplan
