#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "launch/inputs.hpp"

namespace accelplan {

// What launching reads of a plan's JSON. Its text may be anybody's: names that cannot be quoted have been checked.
struct SavedPlan {
  LaunchInputs inputs;
  bool fits = false, is_tight = false, has_reserve = false, has_recurrent_states = false;
  std::string first_reason, model_name, engine_version;
  std::vector<std::string> warnings;
  std::optional<OllamaSettings> ollama;  // under llama.cpp
  // Of training.
  Dialect framework_dialect;
  int64_t host_bytes = 0, micro_batch = 0, micro_batches = 0, context = 0;
};

SavedPlan read_saved_plan(std::string_view bytes, std::string_view file, std::optional<ServerRole> role);

}  // namespace accelplan
