#include "commands.hpp"
#include "screens/html.hpp"

namespace cli {

int run_recommend(const Arguments &arguments) {
  const auto options = load_options(arguments);
  const auto model = load_model(arguments);
  const auto catalog = load_catalog(arguments);
  show_progress("Planning on each instance");
  const auto result =
      create(accelplan_recommendation_free, accelplan_recommendation_create, model.get(), catalog.get(), options.get());
  const std::string json = string_from(accelplan_recommendation_to_json, result.get());
  if (const auto path = arguments.text("html")) write_recommendation_page(*path, json, catalog.get());
  const auto show = [&](const Json &choices) { print_recommendation(choices, arguments.is_on("all")); };
  return answer(arguments, json, show, accelplan_recommendation_count(result.get()) > 0);
}

}  // namespace cli
