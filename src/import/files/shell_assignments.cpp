#include "import/files/shell_assignments.hpp"

#include "import/files/shell_syntax.hpp"
#include "import/unknown.hpp"
#include "launch/process.hpp"

namespace accelplan {

std::string_view assigned_name(std::string_view word) {
  const std::string_view name = word.substr(0, name_length(word));
  std::string_view rest = word.substr(name.size());
  if (rest.starts_with('[')) rest.remove_prefix(rest.find(']') + 1);
  return is_variable_name(name) && (rest.starts_with('=') || rest.starts_with("+=")) ? name : std::string_view();
}

void ShellAssignments::assign(std::string_view word) {
  const std::string_view name = assigned_name(word), value = word.substr(word.find('=') + 1);
  Words items = word[name.size()] == '+' ? variables_.find(name).value_or(Words{}) : Words{};
  if (word[name.size()] == '[') {
    items = {unknown_text()};
  } else if (value.starts_with('(') && value.ends_with(')')) {
    // Its lines parse as commands, whose words are the items.
    for (const ShellCommand &line : parse_shell(value.substr(1, value.size() - 2), budget_.place).children) {
      for (const std::string_view item : line.words) variables_.expand(item, items);
    }
  } else {
    if (items.empty()) items.emplace_back();
    items.back() += variables_.expand_whole(value);
  }
  variables_.set(name, std::move(items));
  if (exports_all_) variables_.export_name(name);
}

bool ShellAssignments::run_builtin(std::string_view program, std::span<const std::string_view> words) {
  if (is_word_of(program, "export declare local readonly typeset unset read mapfile readarray")) {
    declare(program, words);
  } else if (program == "let") {
    for (const std::string_view word : words) run_arithmetic(variables_.expand_whole(word));
  } else if (program == "set") {
    run_set(words);
  } else if (program == "shift") {
    Words arguments = variables_.arguments();
    const int64_t count = words.empty() ? 1 : parse_integer(variables_.expand_whole(words[0])).value_or(0);
    arguments.erase(arguments.begin(), arguments.begin() + std::clamp<int64_t>(count, 0, std::ssize(arguments)));
    variables_.set_arguments(std::move(arguments));
  } else {
    return false;
  }
  return true;
}

void ShellAssignments::declare(std::string_view program, std::span<const std::string_view> words) {
  const auto has_switch = [&](std::string_view letter) {
    return std::ranges::any_of(words, [&](auto word) { return word.starts_with('-') && contains(word, letter); });
  };
  const bool is_local = is_word_of(program, "local declare typeset") && !has_switch("g") && !scopes_.empty();
  const bool exports = program == "export" || has_switch("x");
  for (const std::string_view word : words) {
    const std::string_view name = assigned_name(word).empty() ? word : assigned_name(word);
    if (!is_variable_name(name)) continue;
    if (is_local) make_local(name);
    if (name != word) assign(word);
    if (exports) variables_.export_name(name);
    if (program == "unset" || (is_local && name == word)) variables_.set(name, std::nullopt);
    if (is_word_of(program, "read mapfile readarray")) variables_.set(name, Words{unknown_text()});
  }
}

void ShellAssignments::run_set(std::span<const std::string_view> words) {
  size_t at = 0;
  for (; at < words.size() && words[at] != "--" && contains("-+", words[at].substr(0, 1)); ++at) {
    const std::string_view word = words[at];
    const bool names_option = word.ends_with('o') && ++at < words.size();
    if (contains(word, "a") || (names_option && words[at] == "allexport")) exports_all_ = word.starts_with('-');
  }
  if (at >= words.size()) return;
  Words arguments;
  for (const std::string_view word : words.subspan(at + (words[at] == "--" ? 1 : 0)))
    variables_.expand(word, arguments);
  variables_.set_arguments(std::move(arguments));
}

void ShellAssignments::run_arithmetic(std::string_view expression) {
  for (const std::string_view part : split(expression, ',')) {
    std::string_view rest = trim(part), sign;
    if (rest.starts_with("++") || rest.starts_with("--")) sign = rest.substr(0, 2);
    rest = trim(rest.substr(sign.size()));
    const std::string_view name = rest.substr(0, name_length(rest));
    rest = trim(rest.substr(name.size()));
    if (sign.empty()) sign = rest.substr(0, rest.find_first_not_of("+-*/%<>&|^=!"));
    std::string formula;
    if (sign == "++" || sign == "--") {
      formula = format("{} {} 1", name, sign[0]);
    } else if (sign == "=") {
      formula = rest.substr(1);
    } else if (sign.ends_with('=') && !is_word_of(sign, "== != <= >=")) {
      formula = format("{} {} ({})", name, sign.substr(0, sign.size() - 1), rest.substr(sign.size()));
    }
    if (!formula.empty() && is_variable_name(name)) variables_.set(name, Words{variables_.arithmetic(formula)});
  }
}

void ShellAssignments::make_local(std::string_view name) {
  scopes_.back().try_emplace(std::string(name), variables_.find(name));
}

void ShellAssignments::leave_scope() {
  for (auto &[name, before] : scopes_.back()) variables_.set(name, std::move(before));
  scopes_.pop_back();
}

}  // namespace accelplan
