#pragma once

#include <fmt/core.h>

#include <string>

namespace accelplan {

std::string format_arguments(fmt::string_view pattern, fmt::format_args arguments);

// fmt::format, with fmt's implementation compiled once rather than linked or repeated in every file.
// It is an object so that a std::string among the arguments cannot bring in std::format too.
struct Format {
  template <typename... Args>
  std::string operator()(fmt::format_string<const Args &...> pattern, const Args &...args) const {
    return format_arguments(pattern, fmt::make_format_args(args...));
  }
};
inline constexpr Format format;

}  // namespace accelplan
