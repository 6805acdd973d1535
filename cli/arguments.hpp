#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace cli {

// A row of data/commands.json or data/options.json.
struct Flag {
  std::string_view name;
  std::string_view value;  // what help calls its value; empty for a switch
  std::string_view help;
  std::string_view words;    // that it takes, with a space between
  std::string_view heading;  // that --help-all lists it under
  bool is_positional, is_required, is_option;
  bool is_common;  // so that --help has it

  std::string spelling() const { return (is_positional ? "" : "--") + std::string(name); }
};

// The name of the Flag that takes every word after "--", as it is.
inline constexpr std::string_view kTrailingWords = "--";

// What the user typed, by flag name. A switch has the value "true" or "false".
struct Arguments {
  std::span<const std::string> all(std::string_view name) const;
  std::optional<std::string> text(std::string_view name) const;
  std::optional<int64_t> integer(std::string_view name) const;
  bool is_on(std::string_view name) const;

  // Each flag of the command, given or not.
  std::vector<std::pair<Flag, std::vector<std::string>>> flags;
};

inline constexpr int kYes = 0, kNo = 1, kError = 2;

struct Example {
  std::string_view purpose, line;
};

struct Command {
  std::string_view name, heading, summary, usage;
  std::span<const Example> examples;
  std::span<const Flag> flags;
  int (*run)(const Arguments &);
};

// What people type for some flags of ours, such as an engine's name for one.
struct Guess {
  std::string_view typed, meant;
};

// From the tables, in main.cpp.
std::span<const Command> all_commands();
std::span<const Guess> all_guesses();
std::span<const std::string_view> flag_headings();

// Empty unless all of `text` is one.
std::optional<int64_t> whole_number(std::string_view text);

// Parses the words after the command's name. Empty when they asked for help, which has been printed.
std::optional<Arguments> parse_arguments(const Command &command, std::span<char *> words);

}  // namespace cli
