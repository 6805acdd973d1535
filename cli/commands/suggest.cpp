#include "commands.hpp"

namespace cli {

int run_suggest(const Arguments &arguments) {
  const auto options = load_options(arguments);
  const auto topology = described_topology(arguments, /*may_use_cpu=*/true);
  show_progress("Planning each model");
  const auto result = create(accelplan_suggestion_free, accelplan_suggestion_create, topology.get(), options.get());
  const auto show = [&](const Json &choices) { print_suggestion(choices, arguments.is_on("all")); };
  return answer(arguments, string_from(accelplan_suggestion_to_json, result.get()), show,
                accelplan_suggestion_count(result.get()) > 0);
}

}  // namespace cli
