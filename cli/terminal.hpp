#pragma once

#include <fmt/core.h>

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "../src/base/figures.hpp"

// Everything that the command line shows people.
namespace cli {

using accelplan::format_count;
using accelplan::format_gib;
using accelplan::format_rounded;
using accelplan::format_seconds;

inline constexpr size_t kScreenWidth = 80;

std::string format_arguments(fmt::string_view pattern, fmt::format_args arguments);

// fmt::format, with fmt's implementation compiled once. As an object, it cannot meet std::format in overload
// resolution.
struct Format {
  template <typename... Args>
  std::string operator()(fmt::format_string<const Args &...> pattern, const Args &...args) const {
    return format_arguments(pattern, fmt::make_format_args(args...));
  }
};
inline constexpr Format format;

void write_output(std::string_view text);
// Throws when any output was lost, as to a full disk or a closed pipe.
void finish_output();

template <typename... Args>
void print(fmt::format_string<const Args &...> pattern, const Args &...args) {
  write_output(format_arguments(pattern, fmt::make_format_args(args...)));
}

// "label: message" on stderr.
void print_notice(std::string_view label, std::string_view message);

// ANSI codes.
enum class Style : uint8_t { bold = 1, dim = 2, reverse = 7, red = 31, green, yellow, blue, magenta, cyan };

// True on a terminal, unless NO_COLOR is set or TERM is dumb.
bool use_colour();
std::string styled(Style style, std::string_view text);

// Text from a user's file with its control characters made visible, so that it cannot drive the terminal.
std::string printable(std::string_view text);
// Columns that `text` takes, not counting colour codes.
size_t display_width(std::string_view text);
// Text with no colour codes, cut to `width` columns with "...".
std::string cut_to_width(std::string text, size_t width);

// The parts that are not empty.
std::string joined(const std::vector<std::string> &parts, std::string_view separator = ", ");
// "1 device", "4 devices".
std::string counted(int64_t count, std::string_view noun);

// Prints `lead` and then `text`, wrapped to the screen under its own first word.
void print_wrapped(std::string_view lead, std::string_view text);
// Prints rows in columns. `alignment` has an 'l' or an 'r' for each.
void print_table(std::string_view alignment, const std::vector<std::vector<std::string>> &rows);

}  // namespace cli
