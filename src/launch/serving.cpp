#include "launch/serving.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "plan/describe.hpp"
#include "select/visibility.hpp"
#include "serve/stages.hpp"

namespace accelplan {
namespace {

// The words of a command, in the flags of one engine release.
class EngineCommand {
 public:
  explicit EngineCommand(const EngineProfile &engine) : engine_(engine), argv_(engine.command) {}

  void add_word(std::string word) { argv_.push_back(std::move(word)); }
  // A setting that this engine has no flag for is left out.
  bool add(std::string_view setting) {
    const auto words = split_words(engine_.flag(setting));
    argv_.insert(argv_.end(), words.begin(), words.end());
    return !words.empty();
  }
  template <typename Value>
  void add(std::string_view setting, const Value &value) {
    if (add(setting)) argv_.push_back(format("{}", value));
  }
  std::vector<std::string> take() { return std::move(argv_); }

 private:
  const EngineProfile &engine_;
  std::vector<std::string> argv_;
};

std::string model_argument(const Workload &workload) {
  const std::string &source = workload.model().source;
  if (workload.needs_other_checkpoint()) return format("PATH_TO_{}_CHECKPOINT", name_of(*workload.requantized()));
  if (source.empty()) return "PATH_TO_CHECKPOINT";
  return source.starts_with('-') ? "./" + source : source;
}

// It replaces the config's whole rope setting, so it must repeat the base frequency.
std::string yarn_override(const Workload &workload) {
  const Model &model = workload.model();
  JsonWriter json;
  const auto write_members = [&] {
    json.key(workload.engine().rope_key).object([&] {
      json.field("rope_type", "yarn").field("factor", workload.options().rope_factor);
      json.field("original_max_position_embeddings", model.unscaled_context);
      if (workload.engine().rope_key == "rope_parameters") json.field("rope_theta", model.rope_theta);
    });
    json.field("max_position_embeddings", context_limit(model, workload.options()));
  };
  json.object([&] {
    if (model.text_config_key.empty()) return write_members();
    json.key(model.text_config_key).object(write_members);
  });
  return json.take();
}

// Only what differs from the engine's own choice, except where that choice is a formula that releases keep changing.
void add_tuning(EngineCommand &command, const ServingPlan &plan, const Workload &workload) {
  const auto stages = plan.mesh.ledger.stages();
  const RankMemory &memory = stages.front().memory;
  const Tuning &tuning = plan.mesh.ledger.tuning();
  const Tuning defaults = engine_defaults(workload, plan.parallel(), memory.accelerator, memory.driver_bytes);
  if (tuning.utilization != defaults.utilization || workload.engine().sizing == PoolSizing::static_fraction) {
    command.add("utilization", tuning.utilization);
  }
  // The engine derives each of these two from the other when only one is given.
  if (tuning.sequences != defaults.sequences || tuning.batched_tokens != defaults.batched_tokens) {
    command.add("max-seqs", tuning.sequences);
    command.add("max-batched-tokens", tuning.batched_tokens);
  }
  if (tuning.block_size != defaults.block_size) command.add("block-size", tuning.block_size);
  if (workload.is_eager()) command.add("eager");
}

EngineCommand command_for_every_machine(const ServingPlan &plan, const Workload &workload) {
  const Parallel &parallel = plan.parallel();
  const Options &options = workload.options();
  EngineCommand command(workload.engine());
  command.add_word(model_argument(workload));
  if (!workload.model().revision.empty() && !workload.needs_other_checkpoint())
    command.add("revision", workload.model().revision);
  if (parallel.tp > 1) command.add("tp", parallel.tp);
  if (parallel.pp > 1) command.add("pp", parallel.pp);
  if (parallel.dp > 1) command.add("dp", parallel.dp);
  if (parallel.expert_parallel && !command.add("expert-parallel")) command.add("expert-ranks", parallel.tp);
  command.add("context", plan.context);
  if (workload.dtype() != workload.model().dtype) command.add("dtype", name_of(workload.dtype()));
  if (!workload.quantizer_at_load().empty()) command.add("quant", workload.quantizer_at_load());
  if (workload.has_fp8_cache()) command.add("fp8-cache");
  if (options.kv_dtype == KvDtype::bfloat16) command.add("16-bit-cache");
  if (options.rope_factor.value_or(1) != 1) command.add("config-override", yarn_override(workload));
  add_tuning(command, plan, workload);
  return command;
}

// Nothing when the process takes the whole machine in its own order.
NamedTexts device_variables(const ServingPlan &plan, std::span<const int64_t> ranks) {
  const Topology &topology = plan.topology();
  std::vector<int64_t> devices(ranks.begin(), ranks.end());
  devices.erase(std::unique(devices.begin(), devices.end()), devices.end());
  const bool takes_all = devices.size() == topology.layout_of(topology.machine_of(devices.front())).devices().size();
  NamedTexts variables;
  if (takes_all && std::ranges::is_sorted(devices) && !plan.mesh.slice) return variables;
  try {
    for (Variable &variable : child_environment(topology, devices, plan.request.options.env, plan.mesh.slice)) {
      variables.emplace_back(std::move(variable.name), std::move(variable.value));
    }
  } catch (const Error &error) {
    // Such as three TPU chips, which no variable can show: whoever grants the devices makes them visible.
    if (error.reason() != std::string_view("visibility")) throw;
  }
  // A card's index stands for its first slice only, so the user must supply another's UUID.
  if (plan.mesh.slice.value_or(0) > 0 && !variables.empty() && !variables.front().second.starts_with("MIG-")) {
    variables.front().second = format("UUID_OF_SLICE_{}", *plan.mesh.slice);
  }
  return variables;
}

NamedTexts machine_variables(const ServingPlan &plan, const Workload &workload, std::span<const int64_t> devices) {
  NamedTexts variables = device_variables(plan, devices);
  const EngineProfile &engine = workload.engine();
  if (const auto layers = uneven_stage_layers(plan.mesh.ledger, workload); !layers.empty()) {
    variables.emplace_back(engine.partition_variable, join(layers, ","));
  }
  if (is_from(plan.mesh.accelerator, "AMD"))
    variables.insert(variables.end(), engine.amd_variables.begin(), engine.amd_variables.end());
  return variables;
}

}  // namespace

std::vector<Process> serving_processes(const ServingPlan &plan) {
  if (!plan.fits()) return {};
  const Workload workload = plan.workload();
  const EngineProfile &engine = workload.engine();
  const std::span<const int64_t> devices = plan.mesh.placement.devices;
  const int64_t machines = plan.mesh.machines;
  const size_t each = devices.size() / static_cast<size_t>(machines);
  const EngineCommand common = command_for_every_machine(plan, workload);

  std::vector<Process> processes;
  for (int64_t rank = 0; rank < machines; ++rank) {
    const auto own = devices.subspan(static_cast<size_t>(rank) * each, each);
    Process &process = processes.emplace_back();
    process.machine = plan.topology().machines()[static_cast<size_t>(plan.topology().machine_of(own.front()))].name;
    process.env = machine_variables(plan, workload, own);
    EngineCommand command = common;
    // Releases with no launcher of their own take one command, on a Ray cluster that is already running.
    const bool through_ray = machines > 1 && engine.flag("nodes").empty();
    if (through_ray) {
      command.add("ray");
    } else if (machines > 1) {
      const std::string &head = processes.front().machine;
      command.add("nodes", machines);
      command.add("node-rank", rank);
      command.add("head", engine.head_port > 0 ? format("{}:{}", head, engine.head_port) : head);
      if (rank > 0) command.add("worker");
    }
    process.argv = command.take();
    if (through_ray) break;
  }
  return processes;
}

void write_launchable_plan_fields(JsonWriter &json, const Plan &plan) {
  write_plan_fields(json, plan);
  const auto *serving = dynamic_cast<const ServingPlan *>(&plan);
  json.key("processes")
      .array(serving != nullptr ? serving_processes(*serving) : std::vector<Process>(),
             [&](const Process &process) { write_process(json, process); });
}

}  // namespace accelplan
