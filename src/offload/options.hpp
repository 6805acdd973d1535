#pragma once

#include "base/named_texts.hpp"
#include "plan/request.hpp"

namespace accelplan {

// Whether a serving request is llama.cpp's: by its engine, or else since no other would take it. Refuses what the
// engine, whichever it is, has no use for.
bool is_offloaded(const PlanRequest &request);

// Refuses a GGUF model, and the options that only llama.cpp has.
void refuse_offloading(const PlanRequest &request, std::string_view engine);

// The parallel axes that are on and that llama.cpp lacks, each with the value that turns it off.
NamedTexts unused_axes(const Options &options);

// Each device's share; none for an open split.
std::vector<float> shares_of(const Options &options);

}  // namespace accelplan
