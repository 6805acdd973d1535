#include "base/text.hpp"

#include <algorithm>
#include <cerrno>
#include <charconv>
#include <cmath>
#include <cstdlib>
#include <locale>

#include "base/error.hpp"
#include "base/limits.hpp"
#include "base/plain_locale.hpp"

namespace accelplan {
namespace {

size_t utf8_prefix_size(std::string_view bytes) {
  const auto &utf8 = std::use_facet<std::codecvt<char32_t, char8_t, std::mbstate_t>>(std::locale::classic());
  // libstdc++ lets encoded surrogates through. A window at a time keeps a text that has many of them linear.
  constexpr size_t kWindow = 256;
  const auto is_surrogate = [](char8_t lead, char8_t next) { return lead == 0xED && next >= 0xA0; };
  const auto *first = reinterpret_cast<const char8_t *>(bytes.data());
  for (size_t size = 0;;) {
    std::mbstate_t state{};
    const char8_t *window = first + size;
    const char8_t *end = window + utf8.length(state, window, first + std::min(bytes.size(), size + kWindow), kWindow);
    const char8_t *good = std::adjacent_find(window, end, is_surrogate);
    size = static_cast<size_t>(good - first);
    if (good != end || good == window) return size;
  }
}

// Not iconv: macOS keeps it in a library of its own, and in WebAssembly its tables would be a tenth of the download.
std::string utf8_of_utf16(std::string_view bytes, std::string_view file) {
  const size_t high = bytes.starts_with('\xFE') ? 0 : 1;
  std::u16string units(bytes.size() / 2, u'\0');
  for (size_t i = 0; i < units.size(); ++i) {
    const auto byte = [&](size_t at) { return static_cast<uint8_t>(bytes[2 * i + at]); };
    units[i] = static_cast<char16_t>(byte(high) << 8U | byte(1 - high));
  }
  const auto &utf16 = std::use_facet<std::codecvt<char16_t, char8_t, std::mbstate_t>>(std::locale::classic());
  std::string text(3 * units.size(), '\0');
  auto *const start = reinterpret_cast<char8_t *>(text.data());
  const char16_t *in = units.data() + 1, *const end = units.data() + units.size();  // after the byte-order mark
  char8_t *out = start;
  std::mbstate_t state{};
  utf16.out(state, in, end, in, start, start + text.size(), out);
  text.resize(static_cast<size_t>(out - start));
  if (in != end || bytes.size() % 2 != 0) {
    fail_at({file, 1 + std::ranges::count(text, '\n')}, Status::parse, "encoding",
            "this UTF-16 text is cut off or damaged");
  }
  return text;
}

template <typename Number>
std::optional<Number> parse_whole_text(std::string_view text) {
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  Number value{};
  if constexpr (requires(const char *at) { std::from_chars(at, at, value); }) {
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
    if (error != std::errc{} || end != text.data() + text.size()) return std::nullopt;
  } else {
    // libc++ 19 has no from_chars for double. strtod would also take spaces, a plus sign, hexadecimal and underflow.
    if (text.empty() || text.front() == '+' || text.find_first_not_of("0123456789.eE+-") != text.npos) return {};
    const std::string terminated(text);
    const PlainLocale plain;
    char *end = nullptr;
    errno = 0;
    value = std::strtod(terminated.c_str(), &end);
    if (*end != '\0' || (errno == ERANGE && value == 0)) return std::nullopt;
  }
  return value;
}

}  // namespace

std::string_view decode_text(std::string_view bytes, std::string_view file, std::string &converted) {
  if (std::ssize(bytes) > limits::kInputBytes) {
    fail_at({file}, Status::limit, "too_large", "the input is over the limit of {} MiB", limits::kInputBytes >> 20);
  }
  if (bytes.starts_with("\xFF\xFE") || bytes.starts_with("\xFE\xFF")) bytes = converted = utf8_of_utf16(bytes, file);
  if (bytes.starts_with("\xEF\xBB\xBF")) bytes.remove_prefix(3);
  const std::string_view good = bytes.substr(0, std::min(utf8_prefix_size(bytes), bytes.find('\0')));
  if (good.size() != bytes.size()) {
    fail_at({file, 1 + std::ranges::count(good, '\n')}, Status::parse, "encoding",
            "this is not UTF-8 text; if it is a Windows code page, or UTF-16 with no byte-order mark, save it again as "
            "UTF-8");
  }
  return bytes;
}

std::string valid_utf8(std::string_view bytes) {
  std::string text;
  while (true) {
    const size_t good = utf8_prefix_size(bytes);
    text += bytes.substr(0, good);
    if (good == bytes.size()) return text;
    text += "\xEF\xBF\xBD";
    bytes.remove_prefix(good + 1);
  }
}

std::string quote(std::string_view text) {
  constexpr size_t kLongest = 100;
  const bool cut = text.size() > kLongest;
  std::string shown = "\"";
  for (const char c : cut ? text.substr(0, utf8_prefix_size(text.substr(0, kLongest))) : text) {
    const auto byte = static_cast<unsigned char>(c);
    shown += byte < 0x20 || byte == 0x7F ? format("\\x{:02x}", byte) : std::string(1, c);
  }
  return shown + (cut ? "...\"" : "\"");
}

bool has_only_alphanumerics_and(std::string_view others, std::string_view text) {
  return std::ranges::all_of(text, [&](char c) {
    return is_digit(c) || (to_lower(c) >= 'a' && to_lower(c) <= 'z') || contains(others, {&c, 1});
  });
}

std::string to_lower(std::string_view text) {
  std::string lower(text);
  for (char &c : lower) c = to_lower(c);
  return lower;
}

bool equal_ignoring_case(std::string_view a, std::string_view b) {
  return std::ranges::equal(a, b, [](char x, char y) { return to_lower(x) == to_lower(y); });
}

std::string_view trim(std::string_view text) {
  while (!text.empty() && is_space(text.front())) text.remove_prefix(1);
  while (!text.empty() && is_space(text.back())) text.remove_suffix(1);
  return text;
}

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> pieces;
  while (true) {
    const size_t end = text.find(separator);
    pieces.push_back(text.substr(0, end));
    if (end == std::string_view::npos) return pieces;
    text.remove_prefix(end + 1);
  }
}

std::vector<std::string_view> split_words(std::string_view text) {
  std::vector<std::string_view> words;
  for (text = trim(text); !text.empty(); text = trim(text.substr(words.back().size()))) {
    words.emplace_back(text.begin(), std::ranges::find_if(text, is_space));
  }
  return words;
}

bool is_word_of(std::string_view word, std::string_view words) {
  return std::ranges::count(split_words(words), word) > 0;
}

std::vector<std::string_view> split_lines(std::string_view text) {
  std::vector<std::string_view> lines;
  while (!text.empty()) {
    lines.emplace_back(text.begin(), std::ranges::find_if(text, [](char c) { return c == '\n' || c == '\r'; }));
    text.remove_prefix(lines.back().size());
    text.remove_prefix(text.starts_with("\r\n") ? 2 : std::min<size_t>(text.size(), 1));
  }
  return lines;
}

std::optional<int64_t> parse_integer(std::string_view text) { return parse_whole_text<int64_t>(text); }

std::optional<double> parse_real(std::string_view text) {
  const auto value = parse_whole_text<double>(text);
  return value && std::isfinite(*value) ? value : std::nullopt;
}

}  // namespace accelplan
