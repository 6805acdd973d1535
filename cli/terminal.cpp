#include "terminal.hpp"

#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <system_error>

#include "call.hpp"
#include "progress.hpp"

namespace cli {

void write_output(std::string_view text) {
  show_progress("");
  std::fwrite(text.data(), 1, text.size(), stdout);
}

void finish_output() {
  if (std::fflush(stdout) != 0 || std::ferror(stdout) != 0) {
    throw Failure(ACCELPLAN_STATUS_IO, "io", "cannot write the output: " + std::generic_category().message(errno));
  }
}

void print_notice(std::string_view label, std::string_view message) {
  const ProgressPause pause;
  std::fflush(stdout);
  std::fputs(format("{}: {}\n", label, message).c_str(), stderr);
}

bool use_colour() {
  static const bool kColour = [] {
    const char *no_colour = secure_getenv("NO_COLOR");
    const char *terminal = secure_getenv("TERM");
    return isatty(STDOUT_FILENO) != 0 && (no_colour == nullptr || *no_colour == '\0') &&
           (terminal == nullptr || std::string_view(terminal) != "dumb");
  }();
  return kColour;
}

std::string styled(Style style, std::string_view text) {
  return use_colour() ? format("\x1b[{}m{}\x1b[0m", static_cast<int>(style), text) : std::string(text);
}

std::string printable(std::string_view text) {
  std::string shown;
  for (const char c : text) {
    const auto byte = static_cast<unsigned char>(c);
    shown += byte < 0x20 || byte == 0x7F ? format("\\x{:02x}", byte) : std::string(1, c);
  }
  return shown;
}

size_t display_width(std::string_view text) {
  std::string plain(text);
  for (size_t code = plain.find('\x1b'); code != std::string::npos; code = plain.find('\x1b', code)) {
    plain.erase(code, plain.find('m', code) - code + 1);
  }
  // fmt pads by columns, wide characters included, so the padding shows the width.
  const size_t field = 2 * plain.size() + 1;
  return field - (format("{:{}}", plain, field).size() - plain.size());
}

std::string cut_to_width(std::string text, size_t width) {
  if (display_width(text) <= width) return text;
  text.resize(std::min(text.size(), 4 * width));
  do {
    while ((text.back() & 0xC0) == 0x80) text.pop_back();
    text.pop_back();
  } while (!text.empty() && display_width(text) + 3 > width);
  return text + "...";
}

std::string joined(const std::vector<std::string> &parts, std::string_view separator) {
  std::string text;
  for (const std::string &part : parts) text.append(text.empty() || part.empty() ? "" : separator).append(part);
  return text;
}

std::string counted(int64_t count, std::string_view noun) {
  return format("{} {}{}", format_count(count), noun, count == 1 ? "" : "s");
}

void print_wrapped(std::string_view lead, std::string_view text) {
  const size_t indent = display_width(lead);
  std::string line(lead);
  bool first_word = true;
  while (!text.empty()) {
    const std::string_view word = text.substr(0, text.find(' '));
    text.remove_prefix(std::min(text.size(), word.size() + 1));
    if (!first_word && display_width(line) + 1 + display_width(word) > kScreenWidth) {
      print("{}\n", line);
      line.assign(indent, ' ');
      // A comment stays one when it is pasted with a command.
      if (lead.starts_with('#')) line[0] = '#';
    } else if (!first_word) {
      line += ' ';
    }
    line += word;
    first_word = false;
  }
  print("{}\n", line);
}

void print_table(std::string_view alignment, const std::vector<std::vector<std::string>> &rows) {
  std::vector<size_t> widths(alignment.size());
  for (const auto &row : rows) {
    for (size_t i = 0; i < row.size(); ++i) widths.at(i) = std::max(widths.at(i), display_width(row[i]));
  }
  for (const auto &row : rows) {
    std::string line;
    for (size_t i = 0; i < row.size(); ++i) {
      const std::string padding(widths[i] - display_width(row[i]), ' ');
      line += (alignment[i] == 'r' ? padding + row[i] : row[i] + padding) + "  ";
    }
    line.erase(line.find_last_not_of(' ') + 1);
    print("{}\n", line);
  }
}

}  // namespace cli
