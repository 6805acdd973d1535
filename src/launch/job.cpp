#include "launch/job.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "base/text.hpp"
#include "launch/families.hpp"
#include "launch/secrets.hpp"
#include "model/gguf/files.hpp"
#include "model/hub_cache.hpp"

namespace accelplan {
namespace {

constexpr int64_t kTorchrunPort = 29500, kRayPort = 6379;

using Words = std::vector<Word>;

template <typename Texts = std::initializer_list<std::string>>
void append_words(Words &argv, const Texts &texts) {
  for (const auto &text : texts) argv.push_back({std::string(text)});
}

void append_flag(Words &argv, std::string_view flag, Word value) {
  if (flag.empty()) return;
  argv.push_back({std::string(flag)});
  argv.push_back(std::move(value));
}

Word number_word(int64_t number) { return {format("{}", number)}; }

std::string model_argument(const LaunchInputs &inputs, const Options &options) {
  const std::string &model = options.model_path ? *options.model_path : inputs.model;
  if (!model.empty()) return model.starts_with('-') ? "./" + model : model;
  return inputs.checkpoint_format.empty() ? "PATH_TO_CHECKPOINT"
                                          : format("PATH_TO_{}_CHECKPOINT", inputs.checkpoint_format);
}

// The engine runs on the head alone, and waits there until the others have joined.
void wrap_in_ray(Job &job, int64_t port) {
  Words head;
  append_words(head, {"sh", "-c", format("ray start --head --port={} && exec \"$@\"", port), "sh"});
  job.head_argv.insert(job.head_argv.begin(), head.begin(), head.end());
  job.worker_argv = {{"ray"}, {"start"}, {"--block"}, {"--address"}, {"", Blank::head, format(":{}", port)}};
}

// Python starts the engine's module in its command's place, where that must fill in secrets.
void append_engine_arguments(Words &argv, const Engine &engine, const PublicArguments &given) {
  if (!given.gaps.empty() && engine.module.empty()) {
    fail(Status::invalid_argument, "secret_argument",
         "an argument of {} holds a secret, which anyone on the machine could read; set its variable with --secret. If "
         "{} is no secret, say so with --not-secret",
         engine.title, given.gaps.front());
  }
  if (!given.gaps.empty()) {
    argv.erase(argv.begin(), argv.begin() + std::ssize(engine.command));
    Words python;
    append_words(python, {"python3", "-c", python_that_fills_gaps(given, /*is_module=*/true)});
    append_words(python, engine.module);
    argv.insert(argv.begin(), python.begin(), python.end());
  }
  append_words(argv, given.words);
}

void add_serving_commands(Job &job, const Options &options, const PublicArguments &given) {
  const LaunchInputs &inputs = job.inputs;
  const Engine &engine = *inputs.engine;
  Words &argv = job.head_argv;
  append_words(argv, engine.command);
  const std::string model = model_argument(inputs, options);
  const bool is_on_hub = !has_gguf_name(model) && contains(model, "/") && parse_hub_id(split(model, ':').front());
  append_words(argv, split_words(engine.dialect.spelling(is_on_hub ? "hub-model" : "model-file")));
  argv.push_back({model});
  // A revision is of the plan's own checkpoint.
  if (!inputs.revision.empty() && options.model_path.value_or(inputs.model) == inputs.model) {
    append_flag(argv, engine.dialect.spelling("revision"), {inputs.revision});
  }
  append_words(argv, inputs.arguments);
  if (options.parsers != false) append_words(argv, parser_arguments_beside(inputs, given.words));
  if (job.spans_machines() && !engine.needs_ray(inputs.machine_count())) {
    append_flag(argv, engine.dialect.spelling("nodes"), number_word(inputs.machine_count()));
    append_flag(argv, engine.dialect.spelling("node-rank"), {"", Blank::rank});
    const bool port_is_in_address = engine.head_port > 0;
    append_flag(
        argv, engine.dialect.spelling("head"),
        {"", Blank::head, port_is_in_address ? format(":{}", options.head_port.value_or(engine.head_port)) : ""});
    if (options.head_port) append_flag(argv, engine.dialect.spelling("head-port"), number_word(*options.head_port));
  }
  job.worker_argv = argv;
  append_words(job.worker_argv, split_words(engine.dialect.spelling("worker")));
  for (Words *each : {&job.head_argv, &job.worker_argv}) {
    append_flag(*each, engine.dialect.spelling("host"), {job.host});
    if (const auto port = chosen_port(inputs, options))
      append_flag(*each, engine.dialect.spelling("port"), number_word(*port));
    append_engine_arguments(*each, engine, given);
  }
  if (engine.needs_ray(inputs.machine_count())) wrap_in_ray(job, options.head_port.value_or(kRayPort));
}

// torchrun reads its workers' arguments as templates, in which $$ is $ and ${local_rank} a number.
std::string for_torchrun_template(const std::string &text) {
  const bool would_change = contains(text, "$$") || contains(text, "$local_rank") || contains(text, "${local_rank}");
  return would_change ? join(split(text, '$'), "$$") : text;
}

Word settings_word(const LaunchInputs &inputs, const std::string &text) {
  const std::string &name = inputs.file_name;
  const bool names_file = !name.empty() && (text == name || text.ends_with("=" + name));
  if (names_file) return {text.substr(0, text.size() - name.size()), Blank::file};
  return {for_torchrun_template(text)};
}

void append_worker_command(Words &argv, const PublicArguments &given) {
  std::span<const std::string> words = given.words;
  const bool names_python =
      !given.gaps.empty() && words.size() > 1 && split(words[0], '/').back().starts_with("python");
  const std::string python = names_python ? words[0] : "python3";
  if (names_python) words = words.subspan(1);
  const bool is_module = words.front() == "-m", is_python = is_module || words.front().ends_with(".py");
  if (!is_python && !given.gaps.empty()) {
    fail(Status::invalid_argument, "secret_argument",
         "an argument of {} holds a secret, which anyone on the machine could read. Have the program read it from a "
         "variable, and name that with --secret. If {} is no secret, say so with --not-secret",
         quote(given.words.front()), given.gaps.front());
  }
  const bool starts_program = !is_python || !given.gaps.empty();
  if (starts_program || is_module) argv.push_back({starts_program ? "--no-python" : "--module"});
  // Or torchrun would try the script's flags as abbreviations of its own.
  argv.push_back({"--"});
  if (!given.gaps.empty()) append_words(argv, {python, "-u", "-c", python_that_fills_gaps(given, is_module)});
  for (const std::string &text : words.subspan(is_module ? 1 : 0)) {
    argv.push_back({for_torchrun_template(text)});
  }
}

void add_training_commands(Job &job, const Options &options, const PublicArguments &given) {
  const LaunchInputs &inputs = job.inputs;
  Words &argv = job.head_argv;
  argv.push_back({"torchrun"});
  append_flag(argv, "--nnodes", number_word(inputs.machine_count()));
  append_flag(argv, "--nproc-per-node", number_word(inputs.hardware.workers_per_machine));
  if (job.spans_machines()) {
    // Static ranks: a rendezvous would number the machines by their names as text, and lose the placement.
    append_flag(argv, "--node-rank", {"", Blank::rank});
    append_flag(argv, "--master-addr", {"", Blank::head});
    append_flag(argv, "--master-port", number_word(options.head_port.value_or(kTorchrunPort)));
  } else {
    argv.push_back({"--standalone"});
  }
  if (given.words.empty()) {
    argv.push_back({"TRAINING_SCRIPT"});
  } else {
    append_worker_command(argv, given);
  }
  for (const std::string &text : inputs.arguments) argv.push_back(settings_word(inputs, text));
  job.worker_argv = argv;
}

// A later value replaces an earlier one. The user's replaces a machine's own too.
void set_variables(Job &job, const Options &options) {
  const LaunchInputs &inputs = job.inputs;
  std::vector<std::pair<std::string, Word>> all;
  for (const auto &[name, value] : inputs.env) all.emplace_back(name, Word{value});
  if (!inputs.file_name.empty()) all.emplace_back("ACCELPLAN_SETTINGS_FILE", Word{"", Blank::file});
  if (!inputs.file_variable.empty()) all.emplace_back(inputs.file_variable, Word{"", Blank::file});
  if (inputs.engine == nullptr && options.model_path) all.emplace_back("MODEL_PATH", Word{*options.model_path});
  if (job.efa_interfaces > 0) all.emplace_back("FI_PROVIDER", Word{"efa"});
  if (options.network_interface) {
    for (const char *name : {"NCCL_SOCKET_IFNAME", "GLOO_SOCKET_IFNAME"}) {
      all.emplace_back(name, Word{*options.network_interface});
    }
  }
  for (const std::string &setting : options.set_env) {
    const size_t equals = setting.find('=');
    all.emplace_back(setting.substr(0, equals), Word{setting.substr(equals + 1)});
    const std::string &name = all.back().first;
    if (!is_visibility_variable(name)) continue;
    for (LaunchMachine &machine : job.machines) {
      std::erase_if(machine.visibility, [&](const auto &variable) { return variable.first == name; });
    }
  }
  std::map<std::string_view, size_t> places;
  for (auto &[name, value] : all) {
    const auto [place, is_new] = places.emplace(name, job.env.size());
    if (is_new) job.env.emplace_back(name, Word{});
    job.env[place->second].second = std::move(value);
  }
}

void move_out_secrets(Job &job, const Options &options, const PublicArguments &given) {
  std::set<std::string> names(options.secret.begin(), options.secret.end());
  names.insert(given.variables.begin(), given.variables.end());
  for (const auto &[name, value] : job.env) {
    if (is_secret(name, value.text, options)) names.insert(name);
  }
  std::erase_if(job.env, [&](const auto &variable) { return names.contains(variable.first); });
  job.secrets.assign(names.begin(), names.end());
}

}  // namespace

bool Job::sets(std::string_view variable) const {
  return std::ranges::any_of(env, [&](const auto &each) { return each.first == variable; });
}

Job make_job(const LaunchInputs &inputs, const Options &options, std::span<const std::string> given,
             std::string_view default_host) {
  Job job{
      .inputs = inputs, .machines = inputs.hardware.machines, .host = options.host.value_or(std::string(default_host))};
  if (contains(job.host, "://") || std::ranges::count(job.host, ':') == 1) {
    fail(Status::invalid_argument, "bad_option",
         "host must be an address or a name alone, such as 0.0.0.0; launch takes --port");
  }
  if (job.machines.empty()) return job;
  job.head_address = options.head_address.value_or(job.machines.front().name);
  job.efa_interfaces = options.efa.value_or(inputs.hardware.efa_interfaces.value_or(0));
  const PublicArguments arguments = without_secrets(given, inputs.engine, options);
  (inputs.engine != nullptr ? add_serving_commands : add_training_commands)(job, options, arguments);
  set_variables(job, options);
  move_out_secrets(job, options, arguments);
  return job;
}

std::optional<int64_t> chosen_port(const LaunchInputs &inputs, const Options &options) {
  // The two groups may share a machine.
  constexpr int64_t kPrefillOffset = 100;
  if (options.port) return options.port;
  return inputs.role == ServerRole::prefill ? inputs.engine->port + kPrefillOffset : inputs.port;
}

std::string secrets_check(const Job &job, std::string_view after_each) {
  std::string text;
  for (const std::string &name : job.secrets) {
    text += format(": \"${{{}:?is a secret that this job needs. Export it, then start again}}\"{}", name, after_each);
  }
  return text;
}

std::vector<std::string> secrets_guard(const Job &job) {
  if (job.secrets.empty()) return {};
  return {"sh", "-c", secrets_check(job, "; ") + "exec \"$@\"", "sh"};
}

std::string filled_word(const Job &job, const Word &word, size_t machine, const std::string &file) {
  switch (word.blank) {
    case Blank::rank: return format("{}{}{}", word.text, job.rank_of(machine), word.after);
    case Blank::head: return word.text + job.head_of(machine) + word.after;
    case Blank::file: return word.text + file + word.after;
    case Blank::cache:
    case Blank::none: break;
  }
  return word.text;
}

std::vector<Process> processes_of(const Job &job) {
  const std::string &file = job.inputs.file_name;
  std::vector<Process> processes;
  for (size_t machine = 0; machine < job.machines.size(); ++machine) {
    Process process{job.machines[machine].name, secrets_guard(job), job.machines[machine].visibility};
    for (const Word &word : job.argv_of(machine)) process.argv.push_back(filled_word(job, word, machine, file));
    for (const auto &[name, value] : job.env) process.env.emplace_back(name, filled_word(job, value, machine, file));
    processes.push_back(std::move(process));
  }
  return processes;
}

}  // namespace accelplan
