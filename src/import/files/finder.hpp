#pragma once

#include "import/files/variables.hpp"
#include "import/source.hpp"

namespace accelplan {

// What a file says around a command.
struct Surroundings {
  int64_t line = 1;
  NamedTexts variables;  // of its environment; a later one replaces an earlier one
  AskedHardware hardware;
  std::string image;
  NamedTexts mounts;  // a container's paths, with the host's
  // Files and objects that give it variables, and are not at hand. They matter once a variable takes its default.
  Words missing_variables;
  bool has_taken_default = false;

  // From HOST:CONTAINER, with any mode after it.
  void add_mount(std::string_view text);
  std::string path_on_host(std::string_view path) const;
};

// Collects the jobs of one file, from the scripts, commands and containers that its reader hands over.
class JobFinder {
 public:
  explicit JobFinder(const Source &source) : source(source), budget(source.name, source.text.size()) {}

  // In shell.cpp. `arguments` are $1 and the rest. Returns the variables that it exports.
  NamedTexts add_script(std::string_view text, const Surroundings &around, Words arguments = {});
  // In commands.cpp. It looks through wrappers, such as sudo, srun and bash -c.
  void add_command(Words words, Surroundings around);
  // In containers.cpp. With no entrypoint, it takes the image's own.
  void add_container(std::optional<Words> entrypoint, const Words &arguments, const Surroundings &around);
  void add_docker_run(std::span<const std::string> arguments, Surroundings around);

  // A file within this one, such as a here-document. What does not parse is passed over.
  void add_embedded(std::string_view text, std::optional<SourceForm> form, int64_t line);
  // Each machine's command for one job counts once.
  void add_job(CheckedJob job, const Surroundings &around);

  // From the surroundings, else from the user, else one of a scheduler's counts.
  std::optional<std::string> value_of(std::string_view name, const Surroundings &around);
  // The same, for a shell. It borrows from `around`.
  Variables variables_for(const Surroundings &around);
  // Those that compose fills in: the user's, and those of the .env file.
  Variables &project_variables();
  // Before they are copied.
  void spend_on(const Surroundings &around);
  // The text of a file that sets variables, if it is beside this one. Otherwise its name joins `missing`.
  std::optional<std::string> read_variable_file(std::string_view path, Words &missing);
  // Likewise, for what its NAME=VALUE lines set.
  NamedTexts variables_in_file(std::string_view path, Words &missing);
  void add_variable_file(std::string_view path, Surroundings &around);
  // The data of the ConfigMap of this name in this file. Empty unless there is just one.
  std::optional<Node> config_map(std::string_view name);

  const Source &source;
  ShellBudget budget;
  Jobs jobs;
  bool has_ray_cluster = false;  // so that a job may use more machines than its own
  size_t first_of_group = 0;     // jobs before it are of another object, whatever they have in common

 private:
  void add_engine_command(Words words, const Words &assignments, const Surroundings &around);
  std::optional<std::string> outside_value(std::string_view name, const AskedHardware &hardware) const;

  Surroundings project_;
  std::optional<Variables> project_variables_;
  std::optional<std::multimap<std::string_view, Node>> config_maps_;
};

// A template's {{ gaps }} as unknown text.
std::string mark_templates(std::string_view text);

// The members of an object as an engine's flags, the way that its --config file is read. Others are left out.
Words flags_of_mapping(Node mapping, const EngineParser &parser, bool keeps_unknown_keys);

// Applies --gres=gpu:h100:8 and the other flags of sbatch and srun.
void read_slurm_flags(std::span<const std::string> words, const Catalog &catalog, AskedHardware &hardware);

}  // namespace accelplan
