#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace cli {

// A flag, or a positional argument when its name is in capitals.
struct Flag {
  std::string_view name;
  std::string_view value;  // what help calls its value; empty for a switch
  std::string_view help;
  bool repeatable = false;
  bool required = false;
};

// The name of the Flag that takes every word after "--", as it is.
inline constexpr std::string_view kTrailingWords = "-- WORD...";

// What the user typed, by flag name. A switch has the value "true" or "false".
class Arguments {
 public:
  void add(std::string_view name, std::vector<std::string> values);

  std::span<const std::string> all(std::string_view name) const;
  std::optional<std::string> text(std::string_view name) const;
  std::optional<int64_t> integer(std::string_view name) const;
  bool is_on(std::string_view name) const;

 private:
  std::map<std::string, std::vector<std::string>, std::less<>> values_;
};

inline constexpr int kYes = 0, kNo = 1, kError = 2;

struct Command {
  std::string_view name;
  std::string_view summary;
  std::vector<Flag> (*flags)();  // every command also takes --json
  int (*run)(const Arguments &);
};

// Parses the words after the command's name. Empty when they asked for help, which has been printed.
std::optional<Arguments> parse_arguments(const Command &command, std::span<char *> words);

}  // namespace cli
