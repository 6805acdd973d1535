#define FMT_HEADER_ONLY
#include <fmt/format.h>

#include "terminal.hpp"

std::string cli::format_arguments(fmt::string_view pattern, fmt::format_args arguments) {
  return fmt::vformat(pattern, arguments);
}
