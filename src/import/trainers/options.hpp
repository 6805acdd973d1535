#pragma once

#include "import/trainers/settings.hpp"
#include "model/inventory.hpp"

namespace accelplan {

// A trainer's job in a plan's terms.
struct TrainerReading {
  Options options;
  std::string model;  // empty when it names none
  std::vector<std::string> unread;
  NamedTexts unknown;
  std::optional<int64_t> processes, machines;  // that it starts, where it says
  std::string visible;                         // the devices that it is shown
  // In the trainer's own terms, where they are known.
  std::optional<int64_t> batch, accumulation, length;
};

// What is learnt once there is a model and hardware.
struct TrainerContext {
  const Model *model = nullptr;
  std::optional<int64_t> ranks;  // all that there are, which most trainers take unasked
  int64_t machines = 1;          // that have those
};

// Settings that contradict each other are an error, with file and line.
TrainerReading read_trainer_job(const TrainerJob &job, const TrainerContext &context = {});

}  // namespace accelplan
