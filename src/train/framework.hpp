#pragma once

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "engine/profile.hpp"
#include "train/rules.hpp"

namespace accelplan {

// What one release of a training framework can do, from data/frameworks/. docs/frameworks.md explains each key.
struct FrameworkProfile {
  Framework framework = Framework::fsdp;
  std::string title, since, file_name;
  std::string package;  // whose versions `since` counts

  std::vector<std::string> no_vendors, no_qlora_vendors;
  NamedTexts ports, forks;  // by vendor. A fork takes the framework's settings, and a port has its own

  std::vector<TrainingAxis> proposed_axes;
  std::vector<int64_t> proposed_stages;
  std::vector<Recompute> proposed_recomputation;

  // The lowest ZeRO stage that has each.
  int64_t optimizer_offload_stage = 0, parameter_offload_stage = 0, pure_bf16_stage = 0;
  int64_t pipeline_most_stage = 3, port_most_stage = 3;
  bool sequence_parallel = false, hybrid_sharding = false, tp_exceeds_kv_heads = false, spare_layers_first = false;
  bool context_splits_heads = false, context_splits_recurrence = false, context_shards_weights = false;
  std::vector<std::pair<TrainingAxis, TrainingAxis>> exclusive_axes;
  std::vector<std::string> expert_architectures;  // starts of those that DeepSpeed has a preset for
  NamedTexts architectures;                       // Megatron's flags for what an inventory does not tell
};

constexpr std::string_view kTrainingAxisNames[] = {"tp", "pp", "cp", "ep"};

const FrameworkProfile &profile_of(const TrainingJob &job);

}  // namespace accelplan
