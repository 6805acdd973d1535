#pragma once

#include <span>
#include <string>
#include <string_view>

namespace accelplan {

// "; did you mean X?" for the names nearest to a mistyped one, to end a message with. Empty when none is near.
std::string did_you_mean(std::string_view typed, std::span<const std::string_view> names);

// The one name that `typed` is a slip of the fingers away from; empty for none. It is far stricter, for where a name
// that is not among `names` may be right all the same.
std::string_view misspelled_name(std::string_view typed, std::span<const std::string_view> names);

}  // namespace accelplan
