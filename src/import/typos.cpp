#include "import/typos.hpp"

#include "base/suggest.hpp"
#include "import/trainers/command.hpp"
#include "import/unknown.hpp"

namespace accelplan {
namespace {

// Each is compared with hundreds of names.
constexpr size_t kMostNamesTried = 64;

std::vector<Typo> mistyped_flags(const EngineCommand &command) {
  const EngineParser &parser = *command.parser;
  std::vector<ParsedArgument> unknown = parser.parse(command.words, command.first_argument);
  std::erase_if(unknown, [](const ParsedArgument &each) {
    return each.flag != nullptr || each.typed.empty() || has_unknown(each.typed);
  });
  unknown.resize(std::min(unknown.size(), kMostNamesTried));
  std::vector<Typo> typos;
  for (const ParsedArgument &argument : unknown) {
    const std::string_view typed = argument.typed.substr(0, argument.typed.find('.'));
    const std::string_view meant = misspelled_name(typed, parser.spellings());
    if (meant.empty()) continue;
    const ParserFlag &flag = *parser.whole_flag(meant);
    const bool is_switch = flag.takes == Takes::nothing || flag.takes == Takes::toggle;
    // The plan is of the model that the user gave in place of the command's own.
    const bool bears_on_memory = flag.bearing != Bearing::none && flag.name != parser.model_flag;
    typos.push_back({std::string(typed), std::string(meant), bears_on_memory, argument.first,
                     is_switch ? argument.first + 1 : argument.end});
  }
  return typos;
}

std::vector<Typo> mistyped_keys(const TrainerJob &job) {
  const TrainerTable &table = *job.table;
  std::vector<std::string_view> names;
  names.reserve(table.keys.size() + table.files.size() + table.ignored.size());
  for (const auto &[key, meaning] : table.keys) names.emplace_back(key);
  for (const auto &[key, prefix] : table.files) names.emplace_back(key);
  for (const std::string &pattern : table.ignored) {
    if (!contains(pattern, "*")) names.emplace_back(pattern);
  }
  const std::vector<TrainerFlag> flags = trainer_flags(job);
  std::vector<Typo> typos;
  size_t tried = 0;
  for (const TrainerSetting &setting : job.settings) {
    const std::string name = table.known_name(setting.key);
    const bool is_member = !typos.empty() && setting.key.starts_with(typos.back().typed + ".");
    if (is_member || has_unknown(name) || table.meaning_of(name) != nullptr || table.ignores(name)) continue;
    if (++tried > kMostNamesTried) break;
    const std::string_view meant = misspelled_name(name, names);
    if (meant.empty()) continue;
    Typo &typo =
        typos.emplace_back(Typo{setting.key, std::string(meant), std::ranges::count(table.ignored, meant) == 0});
    const auto flag = std::ranges::find(flags, setting.key, &TrainerFlag::key);
    if (flag == flags.end()) continue;
    const std::string &word = job.words[flag->first];
    typo.typed = word.substr(0, word.find('='));
    typo.meant.insert(0, word.substr(0, word.find_first_not_of('-')));
    typo.first = flag->first;
    typo.end = flag->end;
  }
  return typos;
}

}  // namespace

std::vector<Typo> typos_of(const CheckedJob &job) {
  // An engine that has written a log took its flags, and someone's own script has keys of its own.
  if (job.observed || (job.trainer && !job.trainer->script.empty())) return {};
  if (job.trainer) return mistyped_keys(*job.trainer);
  return job.command.parser != nullptr ? mistyped_flags(job.command) : std::vector<Typo>();
}

MendedWords::MendedWords(const CheckedJob &job) : words(job.command.words), is_dropped(words.size()) {
  for (const Typo &typo : typos_of(job)) {
    if (typo.first == typo.end) continue;
    words[typo.first].replace(0, typo.typed.size(), typo.meant);
    if (typo.bears_on_memory) drop(typo.first, typo.end);
  }
}

void MendedWords::drop(size_t first, size_t end) {
  for (size_t i = first; i < end; ++i) is_dropped[i] = true;
}

}  // namespace accelplan
