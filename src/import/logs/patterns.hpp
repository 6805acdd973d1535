#pragma once

#include "base/named_texts.hpp"
#include "profile/row.hpp"

// The lines of each engine's log that say something: data/logs/, which docs/extending.md explains.
namespace accelplan {

struct LogPattern {
  std::vector<std::string> literals, names;  // a gap follows each literal that has a name, which may be empty
  std::string outcome;                       // "oom" is told apart by what came before it
  std::string flag;                          // that the gap "value" sets, unless the command does
  bool is_common = false;                    // other programs print it too

  void read(Row &row);
  // Gives each gap's name with its text. False when the line is another.
  bool match(std::string_view line, std::vector<std::pair<std::string_view, std::string_view>> &gaps) const;
  bool begins_start() const;
};

struct LogFormat {
  std::string engine;
  std::vector<LogPattern> lines;  // of two that give one figure, the later is the better
  NamedTexts settings;            // the keys to take from a line that lists all settings, with their flags' keys
  NamedTexts defaults;            // of those, where that is not None or False

  void read(Row &row) { row("lines", lines)("settings", settings)("defaults", defaults); }
};

const std::vector<LogFormat> &log_formats();

// Without colours, and with plain spaces for those of a web page. The result may borrow from `storage`.
std::string_view plain_line(std::string_view line, std::string &storage);

// Whose line it is, as kubectl logs --prefix, docker compose logs or journalctl name that; empty for none of them.
std::string_view container_of(std::string_view line);

inline constexpr size_t kMostContainers = 64, kLongestPrefix = 200;

}  // namespace accelplan
