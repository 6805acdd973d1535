// A job's own command, with a remedy applied.
#include "base/text.hpp"
#include "import/check.hpp"
#include "import/typos.hpp"
#include "import/unknown.hpp"
#include "launch/process.hpp"
#include "launch/secrets.hpp"
#include "planner/remedy_finder.hpp"

namespace accelplan {
namespace {

bool is_changed_by(const EngineCommand &command, const Remedy &remedy, std::string_view option) {
  if (command.llama) return is_rewritten_for_llama(command, remedy.options, option);
  const auto sets = [&](std::string_view name) { return !text_named(remedy.options, name).empty(); };
  // An engine's count of the ranks that share the experts follows tp.
  return sets(option) || (option == "expert-parallel" && sets("tp")) ||
         (option == "config-override" && sets("rope-factor"));
}

// The flags that our own command would have for what the remedy changes. A default has none.
std::vector<std::string> remedy_arguments(const EngineCommand &command, const Plan &plan, const Remedy &remedy) {
  const Dialect &dialect = plan.engine.release->dialect;
  const Plan mended = make_plan(with_remedy(plan.request, remedy));
  const std::vector<std::string> arguments = details_of(mended).job.arguments;
  std::vector<std::string> words;
  for (const auto &[name, flag, value] : dialect.read(arguments)) {
    if (!is_changed_by(command, remedy, flag->carries)) continue;
    words.push_back(name);
    if (!flag->is_switch) words.emplace_back(value);
  }
  if (!remedy.hardware.empty() && mended.group.machines > 1) {
    dialect.write(words, "nodes", format("{}", mended.group.machines));
  }
  return words;
}

// The shell stops at an unset variable, so that no server starts without its key.
std::string secret_value(std::string_view variable) { return format("\"${{{}:?}}\"", variable); }

// What its file left unknown is a variable again.
std::string quoted_text(std::string_view text) {
  if (!has_unknown(text)) return shell_word(text);
  std::string word;
  for (; has_unknown(text);
       text.remove_prefix(std::min(text.find(kUnknownEnd, text.find(kUnknownStart)), text.size() - 1) + 1)) {
    const std::string_view before = text.substr(0, text.find(kUnknownStart)), name = unknown_name(text);
    word += (before.empty() ? "" : shell_word(before)) + secret_value(is_variable_name(name) ? name : "FILL_IN");
  }
  return word + (text.empty() ? "" : shell_word(text));
}

// NAME=VALUE is a variable only while its name is outside the quotes, and --flag=VALUE reads better so.
std::string quoted_value(std::string_view word) {
  const size_t equals = word.find('=');
  const bool has_name = equals != std::string_view::npos && has_only_alphanumerics_and("_-.", word.substr(0, equals));
  if (!has_name) return quoted_text(word);
  const std::string_view value = word.substr(equals + 1);
  return format("{}={}", word.substr(0, equals), value.empty() ? "" : quoted_text(value));
}

void add_public_words(std::vector<std::string> &line, const PublicArguments &arguments) {
  for (const std::string_view word : arguments.words) {
    const auto gap = std::ranges::find_if(
        arguments.gaps, [&](const std::string &variable) { return word.ends_with(gap_for(variable)); });
    if (gap == arguments.gaps.end()) {
      line.push_back(quoted_value(word));
    } else {
      const std::string_view start = word.substr(0, word.size() - gap_for(*gap).size());
      line.push_back((start.empty() ? "" : quoted_value(start)) + secret_value(*gap));
    }
  }
}

}  // namespace

std::string fixed_command(const CheckedJob &job, const Plan &plan, const Remedy &remedy) {
  const EngineCommand &command = job.command;
  MendedWords mended(job);
  for (const auto &[flag, first, end] : command.settings) {
    const std::string &option = flag->row->option;
    if (option == "nodes" ? remedy.hardware.empty() : !is_changed_by(command, remedy, option)) continue;
    mended.drop(first, end);
  }
  std::vector<std::string> before, rest;
  for (size_t i = 0; i < command.words.size(); ++i) {
    // The model goes first, where no flag can take it for a value.
    if (i == command.first_argument && command.bare_model) rest.push_back(command.model);
    if (mended.is_dropped[i] || i == command.bare_model || command.words[i] == "--") continue;
    (i < command.program ? before : rest).push_back(mended.words[i]);
  }
  std::ranges::move(remedy_arguments(command, plan, remedy), std::back_inserter(rest));
  return public_command(before, rest, &engine_of(plan.engine));
}

std::string public_command(std::span<const std::string> before, std::span<const std::string> rest,
                           const Engine *engine) {
  const PublicArguments arguments = without_secrets(rest, engine, {});
  std::vector<std::string> line;
  for (const std::string &variable : arguments.variables) {
    const auto sets_it = [&](const std::string &word) { return word.starts_with(variable + "="); };
    if (std::ranges::count(arguments.gaps, variable) > 0 || std::ranges::any_of(before, sets_it)) continue;
    line.push_back(format("{}={}", variable, secret_value(variable)));
  }
  add_public_words(line, without_secrets(before, nullptr, {}));
  add_public_words(line, arguments);
  return join(line, " ");
}

}  // namespace accelplan
