// An engine's start-up log, as the command that started it and the figures that it printed.
#include <cmath>
#include <map>

#include "base/units.hpp"
#include "import/files/finder.hpp"
#include "import/files/readers.hpp"
#include "import/logs/patterns.hpp"
#include "import/logs/python_text.hpp"
#include "import/unknown.hpp"

namespace accelplan {
namespace {

constexpr size_t kMostJobs = 64;

// One start, as far as it has been read.
struct LoggedStart : ObservedStart {
  int64_t line = 0;  // of its outcome, or else of its first line
  std::string flags, settings, card;
  NamedTexts values;  // of single flags
  std::array<const LogPattern *, std::size(kFigureNames)> givers{};
  bool has_own_line = false;  // some line is of no other program
  int outcome_rank = 0;
};

// As "[2026-06-07 19:06:22 DP0 TP1]".
bool is_of_later_rank(std::string_view line) {
  line = line.substr(0, kLongestPrefix);
  return std::ranges::any_of(std::array{" TP", " PP", " DP"}, [&](std::string_view axis) {
    const size_t at = line.find(axis);
    return at != std::string_view::npos && at + 3 < line.size() && is_digit(line[at + 3]) && line[at + 3] != '0';
  });
}

// A size is in GiB, unless its gap's name ends in _mib.
std::optional<int64_t> figure_in(std::string_view name, std::string_view text) {
  constexpr double kLargest = 0x1p50;
  text = trim(text);
  std::string digits(text.substr(0, text.find_first_not_of("-0123456789.,")));
  std::erase(digits, ',');
  const bool counts_tokens = name.ends_with("tokens") || name.ends_with("context");
  const double unit = counts_tokens ? 1 : static_cast<double>(name.ends_with("_mib") ? kMiB : kGiB);
  const auto number = parse_real(digits);
  return number && std::abs(*number * unit) < kLargest ? std::optional<int64_t>(std::llround(*number * unit))
                                                       : std::nullopt;
}

class LogReader {
 public:
  LogReader(const Source &source, const LogFormat &format) : source_(source), format_(format) {}

  // Of a container that started again, only the last start of each model counts.
  Jobs read() {
    std::string plain;
    std::string_view text = source_.text;
    const char line_end = contains(text, "\n") ? '\n' : '\r';  // beside LF, a CR is a progress bar's
    for (int64_t number = 1; !text.empty(); ++number) {
      const std::string_view line = text.substr(0, text.find(line_end));
      text.remove_prefix(std::min(text.size(), line.size() + 1));
      read_line(plain_line(line, plain), number);
    }
    for (auto &[container, start] : starts_) finish(container, start);
    Jobs jobs;
    for (auto &[key, job] : jobs_) jobs.push_back(std::move(job));
    std::ranges::sort(jobs, {}, &CheckedJob::line);
    return jobs;
  }

 private:
  void read_line(std::string_view line, int64_t number) {
    auto found = starts_.find(container_of(line));
    for (const LogPattern &pattern : format_.lines) {
      const bool is_running = found != starts_.end() && found->second.has_started();
      if ((is_running && !pattern.begins_start()) || !pattern.match(line, gaps_)) continue;
      if (found == starts_.end())
        found = starts_.try_emplace(std::string(starts_.size() < kMostContainers ? container_of(line) : "")).first;
      LoggedStart &start = found->second;
      if (begins_another(pattern, start)) {
        const std::string version = start.outcome.empty() ? start.version : "";
        finish(found->first, start);
        start = {};
        start.version = version;
      }
      if (start.line == 0) start.line = number;
      read_gaps(pattern, line, start);
      if (!pattern.outcome.empty()) read_outcome(pattern, number, start);
    }
  }

  // A start that was interrupted has no outcome. Each of its replicas may list its settings, but before any has loaded.
  static bool begins_another(const LogPattern &pattern, const LoggedStart &start) {
    if (!pattern.begins_start()) return false;
    const std::string &listed = pattern.names.back();
    return !start.outcome.empty() || (listed == "flags" && !start.flags.empty()) ||
           (listed == "settings" && start.flags.empty() && start.logged.of(Figure::weights));
  }

  void read_gaps(const LogPattern &pattern, std::string_view line, LoggedStart &start) {
    bool is_whole = true;
    for (const auto &[name, text] : gaps_) {
      if (name == "version") {
        const std::string_view version = text.substr(0, text.find_first_of(" ,)\\"));
        is_whole = has_only_alphanumerics_and(".+-", version) && parse_version(version);
        if (is_whole) start.version = version;
      } else if (name == "flags" || name == "settings") {
        (name == "flags" ? start.flags : start.settings) = text;
      } else if (name == "card") {
        start.card = text.substr(0, text.find(','));
      } else if (name == "item") {
        start.encoder_item = has_only_alphanumerics_and("_", text) ? text : "item";
      } else if (name == "draft") {
        start.has_draft = true;
      } else if (name == "value") {
        if (parse_integer(text) > 0 && text_named(start.values, pattern.flag).empty())
          start.values.emplace_back(pattern.flag, text);
      } else if (!name.empty()) {
        is_whole &= read_figure(pattern, name, text, line, start);
      }
    }
    start.has_own_line |= is_whole && !pattern.is_common;
  }

  // A name that starts with + is one part of a sum, which the first rank's lines make up.
  static bool read_figure(const LogPattern &pattern, std::string_view name, std::string_view text,
                          std::string_view line, LoggedStart &start) {
    const bool is_part = name.starts_with('+');
    const auto value = figure_in(name, text);
    name = name.substr(is_part ? 1 : 0);
    const auto index =
        static_cast<size_t>(std::ranges::find(kFigureNames, name.substr(0, name.find("_mib"))) - kFigureNames);
    std::optional<int64_t> &figure = start.logged.at(index);
    const LogPattern *&giver = start.givers.at(index);
    if (!value) return false;
    if (is_part) {
      constexpr int64_t kLargestSum = int64_t{1} << 50;
      if (!is_of_later_rank(line)) figure = std::clamp(figure.value_or(0) + *value, -kLargestSum, kLargestSum);
    } else if (giver == &pattern) {
      // Each rank may print it, and the one with the least room counts.
      const bool is_room = name.starts_with("kv_") || name == "free" || name == "total";
      figure = is_room ? std::min(figure, value) : std::max(figure, value);
    } else if (giver == nullptr || giver < &pattern) {
      figure = value;
      giver = &pattern;
    }
    return true;
  }

  // An engine may recover from running out of memory, and follows its real error with vaguer ones.
  static void read_outcome(const LogPattern &pattern, int64_t number, LoggedStart &start) {
    const std::string &outcome = pattern.outcome;
    const int rank = outcome == "failed" ? 1 : outcome == "oom" ? 2 : outcome == "ok" ? 4 : 3;
    if (rank <= start.outcome_rank) return;
    start.outcome_rank = rank;
    start.line = number;
    start.outcome = outcome != "oom"                    ? outcome
                    : start.logged.of(Figure::kv_cache) ? "oom_after_kv"
                    : start.logged.of(Figure::weights)  ? "no_kv_memory"
                                                        : "oom_loading";
  }

  // The flags for those of its settings that bear on memory and are not the default.
  Words flags_of_settings(std::string_view text, const EngineParser &parser) const {
    const Document all = Document::from_json(python_members(text).json, source_.name);
    JsonWriter json;
    json.object([&] {
      for (const auto &[key, flag] : format_.settings) {
        const Node value = all.root()[key];
        if (!value || value.is(NodeKind::list) || value.is(NodeKind::object) || value.text() == "false") continue;
        if (value.text() != text_named(format_.defaults, key)) json.field(flag.empty() ? key : flag, value.text());
      }
    });
    return flags_of_mapping(Document::from_json(json.take(), source_.name).root(), parser,
                            /*keeps_unknown_keys=*/false);
  }

  Words command_of(LoggedStart &start, const EngineParser &parser) const {
    Words flags;
    if (!start.flags.empty()) {
      const PythonMembers members = python_members(start.flags);
      start.has_cut_flags = members.is_cut;
      flags = flags_of_mapping(Document::from_json(members.json, source_.name).root(), parser,
                               /*keeps_unknown_keys=*/false);
    }
    const auto is_given = [&](const std::string &flag) { return std::ranges::count(flags, flag) > 0; };
    if (start.flags.empty() || start.has_cut_flags) {
      bool is_new = false;
      for (std::string &word : flags_of_settings(start.settings, parser)) {
        if (word.starts_with("--")) is_new = !is_given(word);
        if (is_new) flags.push_back(std::move(word));
      }
    }
    for (const auto &[flag, value] : start.values) {
      if (!is_given(flag)) flags.insert(flags.end(), {flag, value});
    }
    Words words = parser.first_start();
    const auto model = std::ranges::find(flags, parser.model_flag);
    if (find_engine_start(words)->takes_bare_model && flags.end() - model > 1) {
      words.push_back(model[1]);
      flags.erase(model, model + 2);
    }
    std::ranges::move(flags, std::back_inserter(words));
    return words;
  }

  void finish(const std::string &container, LoggedStart &start) {
    if (!start.has_own_line) return;
    try {
      CheckedJob job = read_job(command_of(start, parser_of(format_.engine)), source_.given);
      job.file = source_.name;
      job.line = start.line;
      job.catalog = source_.catalog;
      job.hardware.card = card_called(*source_.catalog, start.card, "nvml");
      // A build from a checkout with no tags calls itself 0.1.dev.
      if (!start.version.starts_with("0.1.dev")) job.version = start.version.substr(0, start.version.find('+'));
      job.observed = std::move(start);
      if (jobs_.size() == kMostJobs) jobs_.erase(jobs_.begin());
      NamedText key{container, job.model};
      jobs_.insert_or_assign(std::move(key), std::move(job));
    } catch (const Error &error) {
      throw Error(error.status(), error.reason(), error.detail(), {source_.name, start.line});
    }
  }

  const Source &source_;
  const LogFormat &format_;
  std::vector<std::pair<std::string_view, std::string_view>> gaps_;
  std::map<std::string, LoggedStart, std::less<>> starts_;  // by container
  std::map<NamedText, CheckedJob> jobs_;                    // by container and model
};

}  // namespace

Jobs jobs_in_log(const Source &source) {
  Jobs jobs;
  for (const LogFormat &format : source.may_be_log ? std::span(log_formats()) : std::span<const LogFormat>()) {
    const auto occurs = [&](const LogPattern &line) {
      return !line.is_common && contains(source.text, line.literals[0]);
    };
    if (std::ranges::any_of(format.lines, occurs))
      std::ranges::move(LogReader(source, format).read(), std::back_inserter(jobs));
  }
  return jobs;
}

}  // namespace accelplan
