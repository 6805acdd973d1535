#pragma once

#include "base/named_texts.hpp"
#include "plan/request.hpp"

// llama.cpp's flags, few of which mean one of our options by themselves.
namespace accelplan {

struct CheckedJob;
struct EngineCommand;

// What its command says beside the options.
struct LlamaStart {
  std::string projector;
  bool fetches_projector = false;  // any that is beside the model on the Hub
  bool has_default_slots = false;
  bool fits_itself = true;
  bool is_on_cpu = false;
  std::vector<int64_t> devices;  // among the visible ones; none for all
};

// From the flags that set something, in their order and by their first spellings. It fills in the rest of the command,
// and gives the values of our options.
NamedTexts read_llama_flags(EngineCommand &command, const NamedTexts &flags);

// The preset that its -hf repository is known to hold; null for any other model.
std::shared_ptr<const Model> preset_of_repository(const EngineCommand &command);

// Makes the request that of the command.
void pin_llama_start(CheckedJob &job, PlanRequest &request);

// Whether a mended command takes this setting or option from the remedy's plan, and not from the job.
bool is_rewritten_for_llama(const EngineCommand &command, const NamedTexts &remedy, std::string_view setting);

}  // namespace accelplan
