#pragma once

#include "arguments.hpp"

// CLI11's own help does not wrap.
namespace cli {

inline constexpr std::string_view kHelpAll = "--help-all";

// For someone who has typed only the program's name.
void print_where_to_start();
void print_overview();
// Its examples, and its common flags or else all of them.
void print_help(const Command &command, bool has_all);

}  // namespace cli
