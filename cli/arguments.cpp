#include "arguments.hpp"

#include <CLI/CLI.hpp>
#include <charconv>

#include "call.hpp"
#include "terminal.hpp"

namespace cli {
namespace {

bool is_positional(const Flag &flag) {
  return flag.name == kTrailingWords || (flag.name.front() >= 'A' && flag.name.front() <= 'Z');
}

CLI::Option *declare(CLI::App &app, const Flag &flag) {
  const std::string name = (is_positional(flag) ? "" : "--") + std::string(flag.name);
  const std::string help(flag.help);
  if (flag.value.empty() && !is_positional(flag)) return app.add_flag(name, help);
  CLI::Option *option = app.add_option(name, CLI::callback_t{}, help)->type_name(std::string(flag.value));
  if (flag.repeatable && is_positional(flag)) option->expected(1, -1)->allow_extra_args();
  return option->required(flag.required)->take_all();
}

// CLI11's own help does not wrap.
void print_help(const Command &command, const std::vector<Flag> &flags) {
  constexpr size_t kColumn = 26;
  std::string usage = format("accelplan {}", command.name);
  std::string trailing;
  for (const Flag &flag : flags) {
    if (is_positional(flag))
      (flag.name == kTrailingWords ? trailing : usage) +=
          flag.required ? format(" {}", flag.name) : format(" [{}]", flag.name);
  }
  print_wrapped("", command.summary);
  print("\nUsage: {} [FLAG...]{}\n\n", usage, trailing);
  for (const Flag &flag : flags) {
    std::string lead = is_positional(flag) ? format("  {}", flag.name) : format("  --{} {}", flag.name, flag.value);
    if (lead.size() + 2 > kColumn) print("{}\n", std::exchange(lead, ""));
    const bool repeats = flag.repeatable && !is_positional(flag);
    print_wrapped(format("{:{}}", lead, kColumn), format("{}{}", flag.help, repeats ? " (repeatable)" : ""));
  }
}

[[noreturn]] void refuse_word(const Command &command, const std::vector<Flag> &flags, const std::string &word) {
  const std::string typed = word.substr(0, word.find('='));
  std::string hint = format("see accelplan {} --help", command.name);
  for (const Flag &flag : flags) {
    const std::string name = format("--{}", flag.name);
    const auto shared = static_cast<size_t>(std::ranges::mismatch(typed, name).in1 - typed.begin());
    if (shared > 3 && 3 * shared >= 2 * typed.size()) {
      hint = format("did you mean {}?", name);
    }
  }
  fail_usage(format("{} does not take \"{}\"; {}", command.name, typed, hint));
}

}  // namespace

void Arguments::add(std::string_view name, std::vector<std::string> values) {
  values_.emplace(name, std::move(values));
}

std::span<const std::string> Arguments::all(std::string_view name) const {
  const auto found = values_.find(name);
  return found != values_.end() ? std::span(found->second) : std::span<const std::string>();
}

std::optional<std::string> Arguments::text(std::string_view name) const {
  const auto values = all(name);
  return values.empty() ? std::nullopt : std::optional(values.back());
}

std::optional<int64_t> Arguments::integer(std::string_view name) const {
  const auto digits = text(name);
  if (!digits) return std::nullopt;
  int64_t value = 0;
  const auto [end, error] = std::from_chars(digits->data(), digits->data() + digits->size(), value);
  if (error != std::errc{} || *end != '\0') fail_usage(format("{} must be a whole number, not \"{}\"", name, *digits));
  return value;
}

bool Arguments::is_on(std::string_view name) const {
  const std::string value = text(name).value_or("false");
  if (value != "true" && value != "false") fail_usage(format("{} must be true or false, not \"{}\"", name, value));
  return value == "true";
}

std::optional<Arguments> parse_arguments(const Command &command, std::span<char *> words) {
  std::vector<Flag> flags = command.flags();
  flags.push_back({"json", "", "Print one JSON object"});
  CLI::App app{std::string(command.summary), format("accelplan {}", command.name)};
  app.allow_extras();
  std::vector<CLI::Option *> options;
  options.reserve(flags.size());
  for (const Flag &flag : flags) options.push_back(flag.name == kTrailingWords ? nullptr : declare(app, flag));

  Arguments arguments;
  const auto dashes = std::ranges::find(words, std::string_view("--"));
  if (dashes != words.end() && std::ranges::count(flags, kTrailingWords, &Flag::name) > 0) {
    arguments.add(kTrailingWords, {dashes + 1, words.end()});
    words = {words.begin(), dashes};
  }

  std::vector<std::string> reversed;
  for (auto word = words.rbegin(); word != words.rend(); ++word) {
    // CLI11 would give "--flag=" the next word as its value.
    const std::string_view text = *word;
    const bool empty_value = text.starts_with("--") && text.find('=') == text.size() - 1;
    if (empty_value) reversed.emplace_back();
    reversed.emplace_back(text.substr(0, text.size() - (empty_value ? 1 : 0)));
  }
  try {
    app.parse(reversed);
  } catch (const CLI::CallForHelp &) {
    print_help(command, flags);
    return std::nullopt;
  } catch (const CLI::ParseError &error) {
    fail_usage(format("{}; see accelplan {} --help", error.what(), command.name));
  }
  for (const std::string &word : app.remaining()) {
    if (word != "--") refuse_word(command, flags, word);
  }

  for (size_t i = 0; i < flags.size(); ++i) {
    if (options[i] != nullptr && options[i]->count() > 0) arguments.add(flags[i].name, options[i]->results());
  }
  return arguments;
}

}  // namespace cli
