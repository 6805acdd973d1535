#pragma once

#include <fmt/core.h>

#include <string>

namespace accelplan {

std::string format_arguments(fmt::string_view pattern, fmt::format_args arguments);

// fmt::format, with fmt's implementation compiled once rather than linked or repeated in every file.
template <typename... Args>
std::string format(fmt::format_string<const Args &...> pattern, const Args &...args) {
  return format_arguments(pattern, fmt::make_format_args(args...));
}

}  // namespace accelplan
