#include "launch/request.hpp"

#include <algorithm>

#include "base/suggest.hpp"
#include "base/text.hpp"
#include "launch/secrets.hpp"

namespace accelplan {
namespace {

constexpr std::string_view kOtherLaunchers[] = {
    "torchrun", "deepspeed", "accelerate", "mpirun", "srun", "torch.distributed.run", "torch.distributed.launch"};
constexpr size_t kLongestDefaultName = 40;

void refuse_given(bool applies, std::string_view when, std::initializer_list<std::pair<const char *, bool>> options) {
  for (const auto &[name, is_given] : options) {
    if (is_given && !applies) fail(Status::invalid_argument, "inapplicable_option", "{} does not apply {}", name, when);
  }
}

void check_options_apply(const LaunchRequest &request) {
  const Options &options = request.options;
  check_scopes(options, {OptionScope::launch});
  const LaunchTarget target = request.target;
  const std::string to_target = format("to the {} target", kLaunchTargetNames[static_cast<size_t>(target)]);
  refuse_given(target == LaunchTarget::kubernetes, to_target + "; it is for kubernetes",
               {{"hub-secret", options.hub_secret.has_value()}, {"node-selector", !options.node_selector.empty()}});
  refuse_given(target == LaunchTarget::kubernetes || request.is_for_docker(),
               to_target + "; it is for kubernetes, docker and compose",
               {{"image", options.image.has_value()}, {"volume", !options.volume.empty()}});
  refuse_given(target == LaunchTarget::slurm, to_target + "; it is for slurm",
               {{"partition", options.partition.has_value()},
                {"account", options.account.has_value()},
                {"time-limit", options.time_limit.has_value()}});
  refuse_given(request.has_scheduler(), to_target + ", which asks no scheduler",
               {{"resource", options.resource.has_value()},
                {"cpus", options.cpus.has_value()},
                {"host-memory", options.host_memory.has_value()},
                {"pin-machines", options.pin_machines.has_value()}});
  refuse_given(!request.has_scheduler(), to_target + ", whose scheduler knows the address",
               {{"head-address", options.head_address.has_value()}});
  refuse_given(request.plan.inputs.engine != nullptr, "to training; machines meet at head-address and head-port",
               {{"host", options.host.has_value()}, {"port", options.port.has_value()}});
  refuse_given(request.plan.inputs.engine != nullptr, "to training", {{"parsers", options.parsers.has_value()}});
}

void check_fit(const LaunchRequest &request) {
  const SavedPlan &plan = request.plan;
  if (plan.inputs.hardware.machines.empty()) {
    fail(Status::invalid_argument, "does_not_fit", "the plan has no devices to launch on: {}", plan.first_reason);
  }
  if (!plan.fits && !request.is_forced()) {
    fail(Status::invalid_argument, "does_not_fit",
         "the plan does not fit: {}. Take one of its remedies, or pass --force", plan.first_reason);
  }
  if (!plan.fits)
    request.warnings.push_back("the plan does not fit, so this is its nearest legal mesh: " + plan.first_reason);
  if (plan.fits && plan.is_tight) request.warnings.emplace_back("the plan is tight: the job may run out of memory");
}

void check_training_command(std::span<const std::string> given) {
  const auto command = given.subspan(!given.empty() && given.front() == "-m" ? 1 : 0);
  if (command.empty() || command.front().empty() || command.front().starts_with('-')) {
    fail(Status::invalid_argument, "needs_command",
         "training needs what each worker runs, after --: a script (train.py --lr 1e-5), -m MODULE, or a program");
  }
  if (contains(command.front(), ".py -")) {
    fail(Status::invalid_argument, "needs_command", "the command is one word; leave out the quotes");
  }
  // Up to the script, since a launcher may follow python -m, or uv run.
  for (const std::string &word : command) {
    const std::string_view program = split(word, '/').back();
    if (program.ends_with(".py") || (word.starts_with('-') && word != "-m")) break;
    if (std::ranges::count(kOtherLaunchers, program) == 0) continue;
    fail(Status::invalid_argument, "needs_command",
         "the launch starts the workers with torchrun; leave out {} and its flags, and give only the script", program);
  }
}

void check_checkpoint(const LaunchRequest &request) {
  const LaunchInputs &inputs = request.plan.inputs;
  if (!inputs.model.empty() || request.options.model_path) return;
  fail(Status::invalid_argument, "needs_model_path", "{}; name its folder, Hub id or GGUF file with --model-path",
       inputs.checkpoint_format.empty()
           ? "the plan does not know where the checkpoint is"
           : format("the plan is of a checkpoint in the format {}", quote(inputs.checkpoint_format)));
}

void check_set_variables(const LaunchRequest &request) {
  const Engine *engine = request.plan.inputs.engine;
  for (const std::string &setting : request.options.set_env) {
    const std::string_view name = std::string_view(setting).substr(0, setting.find('='));
    // What is malformed may be a secret, so it is not repeated.
    if (name.size() == setting.size() || !is_variable_name(name)) {
      fail(Status::invalid_argument, "bad_option",
           "each set-env must be NAME=VALUE; to read a variable when the job runs, give its name to --secret");
    }
    if (is_visibility_variable(name) && request.has_scheduler()) {
      request.object(format("{} is the scheduler's to set", name));
    }
    if (engine != nullptr && name == engine->partition_variable) {
      request.object(format("{} changes memory; the plan divides the layers among its --pp stages", name));
    }
  }
}

void check_secrets(const LaunchRequest &request) {
  const Options &options = request.options;
  if (!std::ranges::all_of(options.secret, is_variable_name) ||
      std::ranges::any_of(options.secret, is_value_in_place_of_name)) {
    fail(Status::invalid_argument, "bad_option", "secret must be a variable's name alone, such as WANDB_API_KEY");
  }
  if (is_secret("", options.hub_secret.value_or(""), options)) {
    fail(Status::invalid_argument, "bad_option", "hub-secret must be the name of a Secret, not the token itself");
  }
  if (is_secret("", options.model_path.value_or(request.plan.inputs.model), options)) {
    fail(Status::invalid_argument, "secret_argument",
         "the model's address holds a secret; leave it out, and name the variable that has it with --secret");
  }
}

void check_utf8(const LaunchRequest &request) {
  const auto check = [](std::string_view what, const std::string &text) {
    if (valid_utf8(text) != text)
      fail(Status::invalid_argument, "bad_option", "{} is not UTF-8: {}", what, quote(text));
  };
  for (const std::string &text : request.given) check("an argument", text);
  for_each_option(request.options, [&]<typename Value>(const OptionSpec &spec, const Value &value) {
    if constexpr (std::is_same_v<Value, std::optional<std::string>>) check(spec.name, value.value_or(""));
    if constexpr (std::is_same_v<Value, std::vector<std::string>>) check(spec.name, join(value, " "));
  });
}

}  // namespace

LaunchTarget parse_launch_target(std::string_view name) {
  for (size_t i = 0; i < std::size(kLaunchTargetNames); ++i) {
    if (equal_ignoring_case(name, kLaunchTargetNames[i])) return static_cast<LaunchTarget>(i);
  }
  fail(Status::invalid_argument, "unknown_target", "a launch is for one of {}, not {}{}",
       join(kLaunchTargetNames, ", "), quote(name), did_you_mean(name, kLaunchTargetNames));
}

void LaunchRequest::object(std::string message) const {
  if (!is_forced()) fail(Status::invalid_argument, "planned_argument", "{}", message);
  warnings.push_back(std::move(message));
}

std::string LaunchRequest::job_name() const {
  if (options.name) return *options.name;
  std::string name = to_lower(split(plan.model_name, '/').back());
  std::ranges::replace_if(name, [](char c) { return !has_only_alphanumerics_and("", {&c, 1}); }, ' ');
  if (trim(name).empty() || is_digit(trim(name).front())) name.insert(0, "model ");
  name = join(split_words(std::string_view(name).substr(0, kLongestDefaultName)), "-");
  if (name.empty()) name = "model";
  if (plan.inputs.role) return format("{}-{}", name, name_of(*plan.inputs.role));
  return plan.inputs.engine != nullptr ? name : name + "-train";
}

int64_t LaunchRequest::port() const { return chosen_port(plan.inputs, options).value_or(plan.inputs.engine->port); }

void check_launch(const LaunchRequest &request) {
  check_options_apply(request);
  check_utf8(request);
  check_fit(request);
  check_set_variables(request);
  check_secrets(request);
  check_conflicts(request);
  if (request.plan.inputs.engine == nullptr) {
    check_training_command(request.given);
    return check_training_arguments(request);
  }
  check_checkpoint(request);
  check_engine_arguments(request);
}

}  // namespace accelplan
