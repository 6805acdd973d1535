#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "catalog/accelerator.hpp"
#include "train/job.hpp"

// What each training framework accepts. Each test explains a refusal in `why`, if that is given, and is cheap without.
namespace accelplan {

struct FrameworkChoice {
  Framework framework = Framework::fsdp;
  std::string name, title;
  std::string version;                        // as asked for, or else `profile`
  std::string profile;                        // the release whose source the rules were read from
  const FrameworkProfile *release = nullptr;  // for TrainingJob
};

// From "fsdp" or "deepspeed@0.18". Empty when it names no training framework.
std::optional<FrameworkChoice> find_framework(std::string_view spec);

// Why the framework cannot run this job on that card in any layout; empty when it can, or when we cannot tell.
std::string unsupported_job(const TrainingJob &job, const Accelerator *accelerator);

enum class TrainingAxis : uint8_t { tp, pp, cp, ep };

// Whether the model can be split this many ways on one axis.
bool accepts_axis(const TrainingJob &job, TrainingAxis axis, int64_t size, std::string *why = nullptr);
// The rules between axes, stage, shard, batch and recomputation, for a layout whose axes are each accepted.
bool accepts_layout(const TrainingJob &job, const TrainingLayout &layout, std::string *why = nullptr);

// What a search proposes unasked: only what the framework's own settings can switch on, with no change to the script.
bool proposes_axis(const TrainingJob &job, TrainingAxis axis);
bool proposes_sequence_parallel(const TrainingJob &job);  // wherever tp is; if not, accepts_layout() refuses it
std::span<const int64_t> proposed_zero_stages(const TrainingJob &job);      // ascending
std::span<const Recompute> proposed_recomputation(const TrainingJob &job);  // the least first

// The layers of one pipeline stage, as the framework's settings will divide them.
int64_t training_stage_layers(const TrainingJob &job, int64_t pp, int64_t stage);

}  // namespace accelplan
