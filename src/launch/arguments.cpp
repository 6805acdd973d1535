#include <algorithm>

#include "base/text.hpp"
#include "launch/parser.hpp"
#include "launch/request.hpp"
#include "launch/secrets.hpp"

namespace accelplan {
namespace {

std::string objection(std::string_view setting) {
  if (setting == "config") return "may hide settings that change memory; give them as arguments";
  if (setting == "model") return "changes the model; plan that model's own config, or use --rope-factor";
  if (setting == "unplanned") return "changes memory in a way that no plan describes";
  if (setting == "reserve") return "takes memory that the plan does not count; plan again with --reserve SIZE";
  const auto *spec = std::ranges::find(kOptionSpecs, setting, &OptionSpec::name);
  if (spec != std::end(kOptionSpecs) && spec->scopes.has_any({OptionScope::launch})) {
    return format("is written by the launch; give it --{}, before the --", setting);
  }
  return format("changes memory; plan again with --{}", setting);
}

// It repeats the plan's own flag, or gives the engine's default for one that the plan leaves out.
bool keeps_plan(const Dialect::Argument &given, std::span<const Dialect::Argument> planned) {
  const auto own = std::ranges::find(planned, given.flag, &Dialect::Argument::flag);
  if (own != planned.end()) return own->value == given.value && (!given.flag->is_switch || own->name == given.name);
  if (given.flag->is_switch) return false;
  const bool is_default = std::ranges::count(given.flag->means, NamedText{given.value, ""}) > 0;
  return is_default || is_word_of(given.value, given.flag->neutral);
}

// Those that a check of the launch would call unread.
void warn_of_uncounted(const LaunchRequest &request) {
  try {
    for (const ParsedArgument &argument : parser_of(request.plan.inputs.engine->name).parse(request.given, 0)) {
      if (argument.flag == nullptr || argument.flag->row != nullptr || argument.flag->bearing != Bearing::memory)
        continue;
      request.warnings.push_back(format("{} may change memory, which the plan does not count", argument.flag->name));
    }
  } catch (const Error &error) {
    if (error.status() != Status::invalid_argument) throw;
    request.warnings.emplace_back(error.detail());
  }
}

}  // namespace

void check_engine_arguments(const LaunchRequest &request) {
  if (request.given.empty()) return;
  if (!request.given.front().starts_with('-')) {
    fail(Status::invalid_argument, "bad_argument", "serving takes only more flags for {} after --, not {}",
         request.plan.inputs.engine->title,
         quote(without_secrets(request.given.first(1), nullptr, request.options).words[0]));
  }
  for (const std::string &word : request.given) {
    if (!word.starts_with("--") || word.find(' ') >= word.find('=')) continue;
    fail(Status::invalid_argument, "bad_argument", "{} and its value are one word; leave out the quotes",
         quote(split(word, ' ')[0]));
  }
  warn_of_uncounted(request);
  const Dialect &dialect = request.plan.inputs.engine->dialect;
  const std::vector<Dialect::Argument> planned = dialect.read(request.plan.inputs.arguments);
  for (const Dialect::Argument &argument : dialect.read(request.given)) {
    const std::string &option = argument.flag->option;
    if (option.empty() || keeps_plan(argument, planned) || (option == "reserve" && request.plan.has_reserve)) continue;
    // Only recurrent states take more memory for it.
    const bool is_planned = std::ranges::count(planned, argument.flag, &Dialect::Argument::flag) > 0;
    if (option == "prefix-caching" && !request.plan.has_recurrent_states && !is_planned) continue;
    std::string message = format("{} {}", quote(argument.name), objection(option));
    // A reserve is the user's own word for what a draft or adapters take.
    const bool only_adds = option == "speculate" || option.starts_with("draft") || option.starts_with("adapter");
    only_adds &&request.plan.has_reserve ? request.warnings.push_back(std::move(message))
                                         : request.object(std::move(message));
  }
}

void check_training_arguments(const LaunchRequest &request) {
  const SavedPlan &plan = request.plan;
  for (const auto &[name, flag, value] : plan.framework_dialect.read(request.given)) {
    request.object(format("{} {}", quote(name), objection(flag->option)));
  }
  Dialect trainer;
  lay_over(data_file("launch", "trainer").root()["flags"], trainer.flags);
  for (const auto &[name, flag, value] : trainer.read(request.given)) {
    const int64_t planned = flag->option == "micro_batch" ? plan.micro_batch : plan.micro_batches;
    if (flag->option == "settings") {
      request.warnings.push_back(
          format("{} may replace the plan's settings, which the job is given already", quote(name)));
    } else if (flag->option == "context") {
      if (parse_integer(value) <= plan.context) continue;
      request.object(format("{} is longer than the plan's {}; plan again with --context", quote(name), plan.context));
    } else if (parse_integer(value) != planned) {
      request.object(format("{} is {} in the plan, not {}; plan again with --micro-batch and --global-batch",
                            quote(name), planned, quote(value)));
    }
  }
}

}  // namespace accelplan
