#include "import/trainers/readers.hpp"

#include "base/file.hpp"
#include "import/files/finder.hpp"
#include "import/trainers/command.hpp"
#include "import/trainers/options.hpp"
#include "import/unknown.hpp"
#include "launch/secrets.hpp"
#include "select/runtime.hpp"
#include "train/framework.hpp"

namespace accelplan {
namespace {

// Parts of keys. A config with two of them is for training.
constexpr std::string_view kSignsOfTraining[] = {"learning_rate", "epochs",       "optimizer", "batch_size", "lora",
                                                 "accumulation",  "lr_scheduler", "warmup",    "dataset"};
// A trainer runs from its checkout's root, and its examples are a few folders down.
constexpr int64_t kFoldersUp = 4;

std::string known_trainers() {
  std::vector<std::string_view> titles;
  for (const TrainerTable &table : trainer_tables()) titles.push_back(table.title);
  return join(titles, ", ");
}

NamedFileReader reader_near(const Source &source) {
  return [&source](std::string_view path) -> std::optional<NamedText> {
    const std::string_view folder = source.name.substr(0, source.name.rfind('/') + 1);
    std::string up;
    for (int64_t level = 0; level <= kFoldersUp; ++level, up += "../") {
      const std::string relative = format("{}{}", up, path);
      if (auto text = source.read_named(relative))
        return NamedText(format("{}{}", path.starts_with('/') ? "" : folder, relative), *text);
    }
    return std::nullopt;
  };
}

NamedFileReader reader_in(std::optional<std::string_view> folder) {
  return [folder](std::string_view path) -> std::optional<NamedText> {
    if (!folder) return std::nullopt;
    const std::string whole =
        path.starts_with('/') || *folder == "." ? std::string(path) : format("{}/{}", *folder, path);
    try {
      const std::string bytes = read_file(whole);
      std::string converted;
      return NamedText(whole, decode_text(bytes, whole, converted));
    } catch (const Error &error) {
      if (std::string_view(error.reason()) != "no_such_file") throw;
      return std::nullopt;
    }
  };
}

// A script of someone's own is taken to be like the trainer whose keys it has.
bool identify_script(TrainerJob &job, const NamedFileReader &read) {
  TrainerJob guess = job;
  guess.table = &trainer_tables().front();
  const TrainerSetting *config = guess.find("config");
  if (config != nullptr && !has_unknown(config->value) && read(config->value)) add_named(guess, "config", read);
  job.table = table_for(guess.settings);
  return job.table != nullptr && job.table->is_trainer();
}

CheckedJob checked_trainer_job(TrainerJob trainer, const NamedFileReader &read, AskedHardware hardware,
                               const Options &given) {
  const TrainerTable &table = *trainer.table;
  for (const auto &[key, prefix] : table.files) add_named(trainer, key, read);
  drop_unset(trainer);
  for (const auto &[condition, mode] : table.modes) {
    const std::vector<std::string_view> parts = split(condition, '=');
    const TrainerSetting *sign = trainer.find(parts[0]);
    if (sign != nullptr && (parts.size() == 1 || matches_stars(parts[1], sign->value)) &&
        trainer.find("command") == nullptr)
      trainer.settings.push_back({"command", mode, sign->file, sign->line});
  }
  trainer.devices = hardware.devices;
  trainer.machines = hardware.machines;
  TrainerReading reading = read_trainer_job(trainer);

  CheckedJob job;
  job.engine = *reading.options.engine;
  check_given_options(given);
  if (given.engine && split(*given.engine, '@')[0] != job.engine) {
    fail(Status::invalid_argument, "bad_option", "engine is {}, but this job runs under {}", quote(*given.engine),
         job.engine);
  }
  if (!is_secret("model", reading.model, given)) job.model = reading.model;
  job.unread = std::move(reading.unread);
  job.command.words = trainer.words;
  job.command.options = std::move(reading.options);
  job.command.options.engine.reset();
  job.command.unknown = std::move(reading.unknown);
  if (reading.machines) hardware.machines = reading.machines;
  if (!hardware.devices && reading.processes) hardware.devices = *reading.processes / hardware.machines.value_or(1);
  if (hardware.device_ids.empty() && has_only_alphanumerics_and(",-", reading.visible))
    hardware.device_ids = reading.visible;
  job.hardware = std::move(hardware);
  job.trainer = std::make_shared<const TrainerJob>(std::move(trainer));
  return job;
}

// Null unless the file is one object.
std::optional<Node> only_object(const Source &source) {
  const Node documents = source.documents();
  if (documents.size() != 1 || !(*documents.begin()).is(NodeKind::object)) return std::nullopt;
  return *documents.begin();
}

}  // namespace

Jobs jobs_in_trainer_config(const Source &source) {
  const auto root = only_object(source);
  if (!root) return {};
  std::vector<TrainerSetting> outermost;
  for (const Node member : *root) outermost.push_back({std::string(member.key()), "", ""});
  TrainerJob trainer{.table = table_for(outermost), .config = std::string(source.name)};
  if (trainer.table == nullptr) return {};
  trainer.settings = settings_in(*root, trainer.table->prefix);
  const Location place = root->location();
  try {
    CheckedJob job = checked_trainer_job(std::move(trainer), reader_near(source), {}, source.given);
    job.file = source.name;
    job.line = place.line;
    job.catalog = source.catalog;
    return {std::move(job)};
  } catch (const Error &error) {
    return {source.refused_job(frameworks().front().name, error.at(place))};
  }
}

Jobs jobs_of_unknown_trainer(const Source &source) {
  const auto root = only_object(source);
  if (!root || source.depth > 0 || (*root)["kind"] || (*root)["services"]) return {};
  std::vector<Node> keys;
  for (const Node member : *root) {
    keys.push_back(member);
    for (const Node inner : member) keys.push_back(inner);
  }
  std::erase_if(keys, [](Node key) {
    return std::ranges::none_of(kSignsOfTraining, [&](std::string_view sign) { return contains(key.key(), sign); });
  });
  if (keys.size() < 2) return {};
  fail_at(keys.front().location(), Status::not_found, "unknown_trainer",
          "{} is a key for training, but this is no config of {}; give its settings to accelplan plan --train",
          quote(keys.front().key()), known_trainers());
}

Jobs jobs_of_trainer_command(std::span<const std::string> words, std::span<const std::string> assignments,
                             const Surroundings &around, const Source &source) {
  const Location place{source.name, around.line};
  try {
    std::optional<TrainerJob> trainer = parse_trainer_command(words, around.variables, place);
    const NamedFileReader read = reader_near(source);
    if (!trainer || (trainer->table == nullptr && !identify_script(*trainer, read))) return {};
    trainer->assignments.assign(assignments.begin(), assignments.end());
    return {checked_trainer_job(std::move(*trainer), read, around.hardware, source.given)};
  } catch (const Error &error) {
    return {source.refused_job(frameworks().front().name, error.at(place))};
  }
}

std::optional<CheckedJob> read_trainer_command(std::span<const std::string> words, const Options &given) {
  NamedTexts variables;
  for (; !words.empty() && (words[0] == "env" || !variable_set_by(words[0]).empty()); words = words.subspan(1)) {
    const std::string_view name = variable_set_by(words[0]);
    if (!name.empty()) variables.emplace_back(name, words[0].substr(name.size() + 1));
  }
  if (words.empty() || find_engine_start(words)) return std::nullopt;
  std::optional<TrainerJob> trainer = parse_trainer_command(words, variables, {});
  if (!trainer) return std::nullopt;
  for (const auto &[name, value] : variables) trainer->assignments.push_back(format("{}={}", name, value));
  const NamedFileReader read = reader_in(setting_value(given.set_env, "PWD"));
  if (trainer->table == nullptr && !identify_script(*trainer, read)) {
    if (trainer->start == TrainerStart::python) return std::nullopt;
    fail(Status::not_found, "unknown_trainer", "{} is no script of {}; give its settings to accelplan plan --train",
         quote(trainer->script), known_trainers());
  }
  return checked_trainer_job(std::move(*trainer), read, {}, given);
}

}  // namespace accelplan
