#pragma once

#include "import/source.hpp"

// The configs and commands of axolotl, LLaMA-Factory, TRL and ms-swift, and Accelerate's and DeepSpeed's own files.
namespace accelplan {

Jobs jobs_in_trainer_config(const Source &source);
// It finds none, but refuses a config that is for training.
Jobs jobs_of_unknown_trainer(const Source &source);
// For one command of a script or a container, less any wrapper such as `nohup`. Its words are expanded: see
// import/unknown.hpp. The caller fills in the place.
struct Surroundings;
Jobs jobs_of_trainer_command(std::span<const std::string> words, std::span<const std::string> assignments,
                             const Surroundings &around, const Source &source);
// For a command that is in no file. It reads the files that this names only from the folder that set-env gives as PWD.
std::optional<CheckedJob> read_trainer_command(std::span<const std::string> words, const Options &given);

}  // namespace accelplan
