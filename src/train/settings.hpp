#pragma once

#include <string>
#include <vector>

#include "catalog/accelerator.hpp"
#include "engine/profile.hpp"
#include "train/job.hpp"

namespace accelplan {

// A layout in the framework's own terms. It is a plan's "training.settings", under these names.
struct FrameworkSettings {
  std::string file_name, file_text;    // a DeepSpeed or Accelerate config; both empty when there is none
  std::vector<std::string> arguments;  // for the training script, such as Megatron's flags
  NamedTexts env;                      // that switch the settings on under torchrun
  std::string file_variable;           // a variable that must hold the file's path; may be empty
  std::vector<std::string> notes;      // what the script must do itself, since no setting does
};

FrameworkSettings framework_settings(const TrainingJob &job, const TrainingLayout &layout, int64_t machines,
                                     const Accelerator *accelerator);

}  // namespace accelplan
