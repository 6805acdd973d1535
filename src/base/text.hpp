#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/format.hpp"

// Text handling that does not depend on the locale.
namespace accelplan {

// A file's bytes as UTF-8, less any byte-order mark. UTF-16 with such a mark goes into `converted`, which the result
// then shows. Refuses what is too large or is in any other encoding.
std::string_view decode_text(std::string_view bytes, std::string_view file, std::string &converted);

// `bytes` with each invalid sequence replaced by U+FFFD.
std::string valid_utf8(std::string_view bytes);

// A user's text as a message shows it: in double quotes, on one line, and cut short when long.
std::string quote(std::string_view text);

constexpr bool is_digit(char c) { return c >= '0' && c <= '9'; }
constexpr bool is_space(char c) { return c == ' ' || (c >= '\t' && c <= '\r'); }
constexpr bool is_control(char c) { return static_cast<unsigned char>(c) < ' ' || c == '\x7f'; }
constexpr char to_lower(char c) { return c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c; }
constexpr bool contains(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

// Whether `text` has only ASCII letters, digits and these characters.
bool has_only_alphanumerics_and(std::string_view others, std::string_view text);
std::string to_lower(std::string_view text);
bool equal_ignoring_case(std::string_view a, std::string_view b);
std::string_view trim(std::string_view text);

// Keeps empty pieces.
std::vector<std::string_view> split(std::string_view text, char separator);
// Runs of anything but white space.
std::vector<std::string_view> split_words(std::string_view text);
bool is_word_of(std::string_view word, std::string_view words);
// Lines end in LF, CRLF or CR.
std::vector<std::string_view> split_lines(std::string_view text);

template <typename Range>
std::string join(const Range &items, std::string_view separator) {
  std::string joined;
  std::string_view before;
  for (const auto &item : items) {
    joined += format("{}{}", before, item);
    before = separator;
  }
  return joined;
}

// The whole of `text` as a decimal integer, or as a finite real number, with an optional sign.
std::optional<int64_t> parse_integer(std::string_view text);
std::optional<double> parse_real(std::string_view text);

}  // namespace accelplan
