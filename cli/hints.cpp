#include "hints.hpp"

#include <algorithm>

#include "help.hpp"
#include "terminal.hpp"

namespace cli {
namespace {

const Flag *flag_named(const Command &command, std::string_view name) {
  const auto flag = std::ranges::find(command.flags, name, &Flag::name);
  return flag != command.flags.end() ? &*flag : nullptr;
}

// What they share at their starts and at their ends, if that is most of what was typed; else 0.
size_t likeness(std::string_view typed, std::string_view name) {
  const auto start = static_cast<size_t>(std::ranges::mismatch(typed, name).in1 - typed.begin());
  const std::string_view rest = typed.substr(start), name_rest = name.substr(start);
  const auto end = static_cast<size_t>(
      std::mismatch(rest.rbegin(), rest.rend(), name_rest.rbegin(), name_rest.rend()).first - rest.rbegin());
  const size_t shared = start + end;
  if (shared < 2 || 3 * shared < 2 * typed.size()) return 0;
  // Of two that share as much, the shorter is nearer.
  return shared * kScreenWidth - name.size();
}

// Empty when none is near.
template <typename Named>
std::string_view nearest_name(std::string_view typed, std::span<const Named> all) {
  const auto best = std::ranges::max_element(all, {}, [&](const Named &each) { return likeness(typed, each.name); });
  return likeness(typed, best->name) > 0 ? best->name : "";
}

std::string commands_taking(std::string_view name) {
  std::vector<std::string> names;
  for (const Command &command : all_commands()) {
    if (flag_named(command, name) != nullptr) names.emplace_back(command.name);
  }
  const std::string last = names.empty() ? "" : names.back();
  if (!names.empty()) names.pop_back();
  return joined({joined(names), last}, " and ");
}

}  // namespace

std::string hint_for_flag(const Command &command, std::string_view typed) {
  std::string name(typed.substr(std::min(typed.find_first_not_of('-'), typed.size())));
  std::ranges::replace(name, '_', '-');
  std::string help = format("see accelplan {} {}", command.name, kHelpAll);
  if (!typed.starts_with('-')) return help;

  std::vector<std::string_view> meanings = {name};
  for (const Guess &guess : all_guesses()) {
    if (guess.typed == name) meanings.push_back(guess.meant);
  }
  std::vector<std::string> own;
  for (const std::string_view meant : meanings) {
    const Flag *flag = flag_named(command, meant);
    if (flag != nullptr && flag->is_positional) return format("give {} with no flag", meant);
    if (flag != nullptr) own.push_back(flag->spelling());
  }
  if (!own.empty()) return format("did you mean {}?", joined(own, " or "));
  const char *trailing = flag_named(command, kTrailingWords) != nullptr ? ", and a job's own flags go after --" : "";
  for (const std::string_view meant : meanings) {
    if (const std::string others = commands_taking(meant); !others.empty())
      return format("{} is for {}{}", meant == name ? "it" : format("--{}", meant), others, trailing);
  }
  const Flag *nearest = flag_named(command, nearest_name(name, command.flags));
  return nearest != nullptr ? format("did you mean {}?", nearest->spelling()) : help;
}

std::string hint_for_value(const Arguments &arguments, const Flag &flag, std::string_view value) {
  for (const auto &[other, values] : arguments.flags) {
    if (other.name != flag.name && !flag.words.empty() && !value.empty() &&
        format(" {} ", other.words).find(format(" {} ", value)) != std::string::npos) {
      return format("; {} is a value of {}", value, other.spelling());
    }
  }
  return {};
}

std::string hint_for_command(std::string_view typed) {
  const std::string_view nearest = nearest_name(typed, all_commands());
  if (!nearest.empty()) return format("did you mean {}?", nearest);
  std::vector<std::string> names;
  for (const Command &command : all_commands()) names.emplace_back(command.name);
  return "start with one of " + joined(names);
}

}  // namespace cli
