#include <algorithm>
#include <csignal>
#include <cstdio>
#include <new>

#include "arguments.hpp"
#include "call.hpp"
#include "help.hpp"
#include "hints.hpp"
#include "json.hpp"
#include "progress.hpp"
#include "terminal.hpp"

namespace cli {

// kCommands, from data/commands.json. Each runs the function run_NAME() of commands/NAME.cpp.
#include "commands.inc"

std::span<const Command> all_commands() { return kCommands; }
std::span<const Guess> all_guesses() { return kGuesses; }
std::span<const std::string_view> flag_headings() { return kFlagHeadings; }

namespace {

const Command &command_named(std::string_view name) {
  const auto *command = std::ranges::find(kCommands, name, &Command::name);
  if (command != std::end(kCommands)) return *command;
  fail_usage(format("there is no command \"{}\"; {}", printable(name), hint_for_command(name)));
}

int dispatch(std::span<char *> words) {
  const std::string_view first = words.empty() ? "" : words.front();
  if (words.empty()) {
    print_where_to_start();
  } else if (first == "--version") {
    print("accelplan {}\n", accelplan_version());
  } else if (first == "help" && words.size() > 1 && words[1][0] != '-') {
    print_help(command_named(words[1]), /*has_all=*/false);
  } else if (first == "--help" || first == "-h" || first == "help") {
    print_overview();
  } else if (first == kHelpAll) {
    print_overview();
    for (const Command &command : kCommands) {
      print("\n{}\n", std::string(kScreenWidth, '-'));
      print_help(command, /*has_all=*/true);
    }
  } else {
    const Command &command = command_named(first);
    const auto arguments = parse_arguments(command, words.subspan(1));
    if (!arguments) return kYes;
    const ProgressLine progress;
    show_progress("Working");
    return command.run(*arguments);
  }
  return kYes;
}

// Read apart from the parser, since errors in the arguments are reported as JSON too.
bool wants_json(std::span<char *> words) {
  const auto end = std::ranges::find(words, kTrailingWords);
  return std::any_of(words.begin(), end,
                     [](std::string_view word) { return word == "--json" || word == "--json=true"; });
}

int report(const Failure &failure, std::span<char *> words) {
  if (!wants_json(words) || std::ferror(stdout) != 0) {
    print_notice("accelplan", failure.what());
    return kError;
  }
  const Json error = Json::object({{"status", Json::of(accelplan_status_name(failure.status))},
                                   {"reason", Json::of(failure.reason)},
                                   {"message", Json::of(failure.what())},
                                   {"file", failure.file.empty() ? Json() : Json::of(failure.file)},
                                   {"line", failure.line > 0 ? Json::of(failure.line) : Json()}});
  print("{}\n", Json::object({{"error", error}}).dump());
  if (std::fflush(stdout) != 0) print_notice("accelplan", failure.what());
  return kError;
}

}  // namespace
}  // namespace cli

int main(int argc, char **argv) {
  const std::span<char *> words(argv + 1, argv + argc);
  // Past a limit on file size, a write should fail and be reported, rather than end the process.
  std::signal(SIGXFSZ, SIG_IGN);
  try {
    const int status = cli::dispatch(words);
    cli::finish_output();
    return status;
  } catch (const cli::Failure &failure) {
    return cli::report(failure, words);
  } catch (const std::bad_alloc &) {
    return cli::report({ACCELPLAN_STATUS_NO_MEMORY, "no_memory", "out of memory"}, words);
  } catch (const std::exception &error) {
    return cli::report({ACCELPLAN_STATUS_INTERNAL, "internal", error.what()}, words);
  }
}
