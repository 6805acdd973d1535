#pragma once

#include "arguments.hpp"

// What to say of a word that is not taken.
namespace cli {

// "did you mean --rate?", or else where to look.
std::string hint_for_flag(const Command &command, std::string_view typed);
// "; dpo is a value of --objective", or empty.
std::string hint_for_value(const Arguments &arguments, const Flag &flag, std::string_view value);
std::string hint_for_command(std::string_view typed);

}  // namespace cli
