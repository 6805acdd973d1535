#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/document.hpp"

namespace accelplan {

// A file of data/presets: {"source": a Hub id, "config": the figures of its config.json}.
struct Preset {
  std::string_view name;
  Document document;

  std::string_view source() const { return document.root()["source"].text(); }
  Node config() const { return document.root()["config"]; }
};

// By its name or its Hub id, in any case.
std::optional<Preset> find_preset(std::string_view name);

// "; did you mean X?", or empty.
std::string suggest_preset(std::string_view name);

// The result "accelplan.presets/1".
std::string presets_to_json();

}  // namespace accelplan
