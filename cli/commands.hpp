#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "arguments.hpp"
#include "call.hpp"

namespace cli {

// In the order that help lists them.
std::span<const Command *const> commands();

// The flags of the options table that have one of these scopes.
std::vector<Flag> option_flags(std::initializer_list<std::string_view> scopes);

std::vector<Flag> concatenated(std::initializer_list<std::vector<Flag>> lists);

// Those of the options table's flags that the user gave.
Owned<accelplan_options> options_from(const Arguments &arguments);

}  // namespace cli
