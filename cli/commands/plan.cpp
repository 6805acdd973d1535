#include "commands.hpp"
#include "screens/html.hpp"

namespace cli {

int run_plan(const Arguments &arguments) {
  const auto options = load_options(arguments);
  const auto model = load_model(arguments);
  // GGUF's formats are named as Q4_K_M and IQ4_XS are.
  const std::string quant = arguments.text("quant").value_or("");
  const bool is_gguf = accelplan_model_is_gguf(model.get()) != 0 || quant.starts_with('Q') || quant.starts_with("IQ");
  const auto topology = described_topology(arguments, /*may_use_cpu=*/is_gguf);
  show_progress("Planning");
  const auto plan = create(accelplan_plan_free, accelplan_plan_create, model.get(), topology.get(), options.get());
  const std::string json = string_from(accelplan_plan_to_json, plan.get());
  if (const auto path = arguments.text("html")) write_plan_page(*path, json, topology.get());
  return answer(arguments, json, print_plan, accelplan_plan_fits(plan.get()) != 0);
}

}  // namespace cli
