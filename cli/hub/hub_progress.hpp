#pragma once

#include "hub_repository.hpp"
#include "progress.hpp"
#include "terminal.hpp"

namespace cli {

inline void show_hub_progress(const HubRepository &repository, std::string_view what) {
  const bool is_off = hub_switch_is_on("HF_HUB_DISABLE_PROGRESS_BARS");
  show_progress(is_off ? "" : format("Reading {} from {}", what, repository.label()));
}

}  // namespace cli
