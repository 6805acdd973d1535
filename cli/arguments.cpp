#include "arguments.hpp"

#include <CLI/CLI.hpp>
#include <charconv>

#include "call.hpp"
#include "help.hpp"
#include "hints.hpp"
#include "terminal.hpp"

namespace cli {
namespace {

CLI::Option *declare(CLI::App &app, const Flag &flag) {
  if (flag.name == kTrailingWords) return nullptr;
  if (flag.value.empty() && !flag.is_positional) return app.add_flag(flag.spelling());
  CLI::Option *option = app.add_option(flag.spelling(), CLI::callback_t{})->type_name(std::string(flag.value));
  if (flag.is_positional && flag.value.ends_with("...")) option->expected(0, -1)->allow_extra_args();
  return option->required(flag.is_required)->take_all();
}

// As CLI11 takes them, the last first. An option that is a switch may be followed by its value, as in llama.cpp.
std::vector<std::string> words_for_parser(const Command &command, std::span<char *> words) {
  constexpr std::pair<std::string_view, const char *> kTruths[] = {
      {"true", "true"}, {"on", "true"}, {"false", "false"}, {"off", "false"}};
  std::vector<std::string> plain;
  for (size_t i = 0; i < words.size(); ++i) {
    const std::string_view word = words[i], name = word.substr(0, word.find('='));
    const bool is_joined = name.size() < word.size();
    const std::string_view value = is_joined ? word.substr(name.size() + 1) : i + 1 < words.size() ? words[i + 1] : "";
    const auto flag = std::ranges::find(command.flags, name, &Flag::spelling);
    const auto *truth = std::ranges::find_if(kTruths, [&](const auto &each) { return each.first == value; });
    if (flag != command.flags.end() && flag->is_option && flag->value.empty() && truth != std::end(kTruths)) {
      plain.push_back(format("{}={}", name, truth->second));
      i += is_joined ? 0 : 1;
    } else if (word.starts_with("--") && is_joined && value.empty()) {
      // CLI11 would give "--flag=" the next word as its value.
      plain.insert(plain.end(), {std::string(name), ""});
    } else {
      plain.emplace_back(word);
    }
  }
  return {plain.rbegin(), plain.rend()};
}

// CLI11 would take the next flag for the value that was left out.
void refuse_missing_values(const Command &command, std::span<char *> words) {
  for (size_t i = 1; i < words.size(); ++i) {
    const auto flag = std::ranges::find(command.flags, words[i - 1], &Flag::spelling);
    if (flag == command.flags.end() || flag->is_positional || flag->value.empty()) continue;
    if (std::string_view(words[i]).starts_with("--")) {
      fail_usage(format("{} needs a value ({}) before {}", words[i - 1], flag->value, printable(words[i])));
    }
  }
}

}  // namespace

std::optional<int64_t> whole_number(std::string_view text) {
  int64_t number = 0;
  const auto [end, problem] = std::from_chars(text.data(), text.data() + text.size(), number);
  return problem == std::errc() && end == text.data() + text.size() ? std::optional(number) : std::nullopt;
}

std::span<const std::string> Arguments::all(std::string_view name) const {
  for (const auto &[flag, values] : flags) {
    if (flag.name == name) return values;
  }
  return {};
}

std::optional<std::string> Arguments::text(std::string_view name) const {
  const auto values = all(name);
  return values.empty() ? std::nullopt : std::optional(values.back());
}

std::optional<int64_t> Arguments::integer(std::string_view name) const {
  const auto given = text(name);
  if (!given) return std::nullopt;
  std::string digits = *given;
  std::erase(digits, ',');
  const auto value = whole_number(digits);
  if (!value || (digits != *given && format_count(*value) != *given)) {
    fail_usage(format("{} must be a whole number, not \"{}\"", name, *given));
  }
  return value;
}

bool Arguments::is_on(std::string_view name) const {
  const std::string value = text(name).value_or("false");
  if (value != "true" && value != "false") fail_usage(format("{} must be true or false, not \"{}\"", name, value));
  return value == "true";
}

std::optional<Arguments> parse_arguments(const Command &command, std::span<char *> words) {
  CLI::App app;
  app.allow_extras();
  app.set_help_flag();
  std::vector<CLI::Option *> options;
  for (const Flag &flag : command.flags) options.push_back(declare(app, flag));

  std::vector<std::string> trailing;
  const auto dashes = std::ranges::find(words, kTrailingWords);
  if (dashes != words.end() && std::ranges::count(command.flags, kTrailingWords, &Flag::name) > 0) {
    trailing.assign(dashes + 1, words.end());
    words = {words.begin(), dashes};
  }
  const auto has = [&](std::string_view word) { return std::ranges::count(words, word) > 0; };
  if (has("--help") || has("-h") || has(kHelpAll)) {
    print_help(command, has(kHelpAll));
    return std::nullopt;
  }
  refuse_missing_values(command, words);

  try {
    app.parse(words_for_parser(command, words));
  } catch (const CLI::ParseError &error) {
    fail_usage(format("{}; see accelplan {} --help", error.what(), command.name));
  }
  for (const std::string &word : app.remaining()) {
    if (word == "--") continue;
    const std::string typed = word.substr(0, word.find('='));
    fail_usage(format("{} does not take \"{}\"; {}", command.name, printable(typed), hint_for_flag(command, typed)));
  }

  Arguments arguments;
  for (size_t i = 0; i < options.size(); ++i) {
    arguments.flags.emplace_back(command.flags[i], options[i] != nullptr ? options[i]->results() : trailing);
  }
  return arguments;
}

}  // namespace cli
