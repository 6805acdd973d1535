#pragma once

#include <span>
#include <string>
#include <string_view>

namespace accelplan {

// "; did you mean X?" for the names nearest to a mistyped one, to end a message with. Empty when none is near.
std::string did_you_mean(std::string_view typed, std::span<const std::string_view> names);

}  // namespace accelplan
