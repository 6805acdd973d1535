#include "help.hpp"

#include <algorithm>

#include "terminal.hpp"

namespace cli {
namespace {

constexpr std::string_view kQuestion = "Does this model fit this hardware, on which devices, and how is it launched?";

void print_help_heading(std::string_view heading) { print("\n{}\n", styled(Style::bold, format("{}:", heading))); }

void print_example(const Example &example) {
  if (!example.purpose.empty()) print("  {}\n", styled(Style::dim, format("# {}", example.purpose)));
  print("  {}\n", example.line);
}

template <typename IsWanted>
void print_flags(const Command &command, std::string_view heading, const IsWanted &is_wanted) {
  constexpr size_t kColumn = 24;
  if (std::ranges::any_of(command.flags, is_wanted)) print_help_heading(heading);
  for (const Flag &flag : command.flags) {
    if (!is_wanted(flag)) continue;
    std::string lead = format("  {} {}", flag.spelling(), flag.value);
    if (lead.size() + 2 > kColumn) print("{}\n", std::exchange(lead, ""));
    print_wrapped(format("{:{}}", lead, kColumn), flag.help);
  }
}

}  // namespace

void print_where_to_start() {
  print("{}\n", kQuestion);
  print_help_heading("Start with one of these; none needs a GPU");
  const std::string_view first_heading = all_commands().front().heading;
  for (const Command &command : all_commands()) {
    if (command.heading == first_heading) print_example(command.examples.front());
  }
  print(
      "\nWith no --on, the hardware is this machine. accelplan presets lists the models\n"
      "known by name, accelplan catalog the hardware, accelplan --help the commands.\n");
}

void print_overview() {
  print("{}\n\nUsage: accelplan COMMAND [--json] ...\n", kQuestion);
  print_help_heading("Examples");
  for (const Command &command : all_commands().first(3)) print_example({"", command.examples.front().line});
  std::string_view heading;
  for (const Command &command : all_commands()) {
    if (std::exchange(heading, command.heading) != command.heading) print_help_heading(heading);
    print_wrapped(format("  {:<11}", command.name), command.summary);
  }
  print("\naccelplan COMMAND --help has examples and the usual flags; {} has all.\n", kHelpAll);
  print("The exit status is 0 for yes, 1 for no, and 2 for an error.\n");
}

void print_help(const Command &command, bool has_all) {
  print_wrapped("", command.summary);
  print("\nUsage: accelplan {} {}\n", command.name, command.usage);
  print_help_heading("Examples");
  std::ranges::for_each(command.examples, print_example);
  const auto others = std::ranges::count(command.flags, false, &Flag::is_common);
  if (has_all && others > 0) {
    for (const std::string_view heading : flag_headings())
      print_flags(command, heading, [&](const Flag &flag) { return flag.heading == heading; });
    return;
  }
  print_flags(command, "Arguments", [](const Flag &flag) { return flag.is_common; });
  if (others > 0) print("\naccelplan {} {} lists {} more.\n", command.name, kHelpAll, others);
}

}  // namespace cli
