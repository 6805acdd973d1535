#include "topology/read/paste.hpp"

#include <algorithm>
#include <utility>

#include "base/text.hpp"

namespace accelplan {
namespace {

constexpr std::pair<std::string_view, std::string_view> kLookalikes[] = {
    {"\u00A0", " "}, {"\u2002", " "}, {"\u2003", " "}, {"\u2007", " "}, {"\u2009", " "},   {"\u202F", " "},
    {"\u3000", " "}, {"\u200B", ""},  {"\uFEFF", ""},  {"\u2502", "|"}, {"\u2026", "..."},
};

// The escape character, and what it becomes in logs and browsers, which may also drop it.
constexpr std::string_view kEscapes[] = {"\x1B", "^[", "\\x1b", "\\033", "\u241B", "\uFFFD", ""};

// The length of the terminal code that `text` starts with, or 0.
size_t terminal_code_size(std::string_view text) {
  constexpr size_t kLongest = 256;
  text = text.substr(0, kLongest);
  if (text.starts_with("\x1B]")) {  // a window title
    const size_t end = text.find_first_of("\a\\");
    return end == std::string_view::npos ? 0 : end + 1;
  }
  if (text.starts_with("\x1B(B")) return 3;
  for (const std::string_view escape : kEscapes) {
    if (!text.starts_with(escape) || !text.substr(escape.size()).starts_with('[')) continue;
    const size_t end = text.find_first_not_of("0123456789;?", escape.size() + 1);
    if (end == std::string_view::npos) return 0;
    const bool is_colour = text[end] == 'm' && end > escape.size() + 1;
    return is_colour || escape == kEscapes[0] ? end + 1 : 0;
  }
  return 0;
}

void append_plain(std::string &out, std::string_view line) {
  const auto is_suspect = [](char c) { return c == '\x1B' || c == '[' || c == '^' || c == '\\' || (c & 0x80) != 0; };
  while (true) {
    const auto plain = static_cast<size_t>(std::ranges::find_if(line, is_suspect) - line.begin());
    out += line.substr(0, plain);
    line.remove_prefix(plain);
    if (line.empty()) return;
    size_t used = terminal_code_size(line);
    if (used == 0) {
      const auto *match = std::ranges::find_if(kLookalikes, [&](auto &pair) { return line.starts_with(pair.first); });
      const bool is_lookalike = match != std::end(kLookalikes);
      out += is_lookalike ? match->second : line.substr(0, 1);
      used = is_lookalike ? match->first.size() : 1;
    }
    line.remove_prefix(used);
  }
}

std::string_view without_markup(std::string_view line) {
  while (line.starts_with("> ") || line.starts_with(">>") || line.starts_with(">\t") || line == ">") {
    line.remove_prefix(line.starts_with("> ") ? 2 : 1);
  }
  for (const std::string_view fence : {"```", "~~~"}) {
    if (trim(line).starts_with(fence)) {
      line = trim(line).substr(fence.size());
      // One word is the name of a language; more is output that starts on the fence's line.
      if (line.find_first_of(" \t=<{[") == std::string_view::npos) return {};
    }
    if (trim(line).ends_with(fence)) line = line.substr(0, line.rfind(fence));
  }
  return line;
}

}  // namespace

std::string clean_paste(std::string_view text) {
  std::string clean;
  clean.reserve(text.size() + 1);
  for (const std::string_view line : split_lines(text)) {
    append_plain(clean, without_markup(line));
    clean += '\n';
  }
  return clean;
}

View &Paste::add_view(size_t line) {
  return views.emplace_back(View{.source = line == 0 ? std::string(source) : format("{}:{}", source, line + 1)});
}

View &Paste::add_machine_view(size_t line) {
  View &view = add_view(line);
  view.machines.emplace_back().devices.emplace();
  return view;
}

}  // namespace accelplan
