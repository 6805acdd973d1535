#include "import/logs/patterns.hpp"

#include "base/embedded.hpp"
#include "base/lasting.hpp"
#include "base/text.hpp"

namespace accelplan {
namespace {

std::vector<LogFormat> read_log_formats() {
  constexpr std::string_view kFolder = "logs/";
  std::vector<LogFormat> formats;
  for (const EmbeddedFile &file : embedded_files(kFolder)) {
    const std::string_view name = file.path.substr(kFolder.size());
    LogFormat &each = formats.emplace_back(LogFormat{std::string(name.substr(0, name.rfind('.')))});
    lay_over(data_file("logs", each.engine).root(), each);
  }
  return formats;
}

}  // namespace

void LogPattern::read(Row &row) {
  std::string text;
  row("text", text)("outcome", outcome)("flag", flag)("common", is_common);
  for (const std::string_view piece : split(text, '}')) {
    const size_t open = piece.find('{');
    if (!piece.empty()) literals.emplace_back(piece.substr(0, open));
    if (open != std::string_view::npos) names.emplace_back(piece.substr(open + 1));
  }
}

bool LogPattern::match(std::string_view line, std::vector<std::pair<std::string_view, std::string_view>> &gaps) const {
  gaps.clear();
  for (size_t i = 0; i < literals.size(); ++i) {
    const size_t at = line.find(literals[i]);
    if (at == std::string_view::npos) return false;
    if (i > 0) gaps.emplace_back(names[i - 1], line.substr(0, at));
    line.remove_prefix(at + literals[i].size());
  }
  if (names.size() == literals.size()) gaps.emplace_back(names.back(), trim(line));
  return true;
}

bool LogPattern::begins_start() const {
  return !names.empty() && (names.back() == "flags" || names.back() == "settings" || names.front() == "version");
}

const std::vector<LogFormat> &log_formats() { return lasting<read_log_formats>(); }

std::string_view plain_line(std::string_view line, std::string &storage) {
  if (!contains(line, "\x1b") && !contains(line, "\u00a0")) return line;
  std::string plain;
  for (size_t escape = line.find("\x1b["); escape != std::string_view::npos; escape = line.find("\x1b[")) {
    plain += line.substr(0, escape);
    line.remove_prefix(std::min(line.find_first_not_of("0123456789;", escape + 2), line.size() - 1) + 1);
  }
  plain += line;
  storage.clear();
  for (size_t at = 0; at < plain.size(); ++at) {
    const bool is_space = std::string_view(plain).substr(at).starts_with("\u00a0");
    storage += is_space ? ' ' : plain[at];
    at += is_space ? 1 : 0;
  }
  return storage;
}

std::string_view container_of(std::string_view line) {
  line = line.substr(0, kLongestPrefix);
  if (line.starts_with("[pod/")) return line.substr(0, line.find(']'));
  const auto is_name = [](std::string_view name) {
    return has_only_alphanumerics_and("-_.@", name) &&
           name.find_first_not_of("-_.0123456789") != std::string_view::npos;
  };
  if (const size_t bar = line.find(" | "); bar != std::string_view::npos && is_name(trim(line.substr(0, bar))))
    return trim(line.substr(0, bar));
  // A time of one word or three, the host, and NAME[PID]. The processes of one service share the name.
  const size_t end = line.find("]: ");
  if (end == std::string_view::npos) return {};
  const std::vector<std::string_view> words = split_words(line.substr(0, end));
  if ((words.size() != 3 && words.size() != 5) || !contains(words[words.size() - 3], ":")) return {};
  const std::vector<std::string_view> parts = split(words.back(), '[');
  return parts.size() == 2 && is_name(parts[0]) && parse_integer(parts[1]) ? parts[0] : "";
}

}  // namespace accelplan
