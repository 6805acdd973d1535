#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace accelplan {

enum class OptionScope : uint8_t { plan, serving, training, hardware, cluster, recommend, launch };
enum class OptionType : uint8_t { toggle, integer, tokens, count, size, real, choice, text, list };

// A row of data/options.json.
struct OptionSpec {
  std::string_view name;
  OptionScope scope;
  OptionType type;
  double least, most;
  std::span<const std::string_view> choices;
};

}  // namespace accelplan
