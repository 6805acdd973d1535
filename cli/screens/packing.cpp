#include <algorithm>
#include <set>

#include "screens/screens.hpp"
#include "terminal.hpp"

namespace cli {
namespace {

// "GPU 0, 1", or "n1 GPU 0; n2 GPU 0" where there are several machines.
std::string place_of(const Json &plan, bool names_machines) {
  std::string place, machine;
  for (const Json &rank : plan["ranks"].items()) {
    if (!place.empty() && rank["machine"].shown() == machine) {
      place += format(", {}", rank["index"].integer());
      continue;
    }
    machine = rank["machine"].shown();
    place +=
        format("{}{}GPU {}", place.empty() ? "" : "; ", names_machines ? machine + " " : "", rank["index"].integer());
  }
  return place;
}

void print_packed_model(const Json &model, bool names_machines) {
  const Json plan = model["plan"];
  const std::string name = styled(Style::bold, model["model"].shown());
  if (!plan["fits"].boolean()) {
    print_wrapped("", format("{} finds no place: {}.", name, plan["reasons"].items().front()["message"].shown()));
    for (const Json &remedy : plan["remedies"].items()) print_wrapped("  - ", remedy["message"].shown());
    return;
  }
  const std::string share =
      model["shares_with"].items().empty() ? "" : format(" at utilization {}", model["utilization"].real());
  print_wrapped("", format("{} on {}{}: {} at once at a context of {}", name, place_of(plan, names_machines), share,
                           counted(plan["serving"]["max_sequences"].integer(), "request"),
                           format_count(plan["serving"]["context"].integer())));
  for (const Json &process : plan["processes"].items()) print_command(process["command"].text(), "  ");
}

}  // namespace

void print_packing(const Json &packing) {
  const std::vector<Json> models = packing["models"].items();
  std::set<std::string> machines, warnings;
  for (const Json &model : models) {
    for (const Json &rank : model["plan"]["ranks"].items()) machines.insert(rank["machine"].shown());
    for (const std::string &warning : model["plan"]["warnings"].shown_items()) warnings.insert(warning);
  }
  const bool names_machines =
      machines.size() > 1 || models.front()["plan"]["launch_inputs"]["machines_are_named"].boolean();
  const bool is_shared =
      std::ranges::any_of(models, [](const Json &model) { return !model["shares_with"].items().empty(); });
  if (!packing["fits"].boolean()) {
    print("{} Here each has only the least that it needs.\n", styled(Style::bold, "They do not fit together."));
  } else {
    print(
        "{}{}\n",
        styled(Style::bold, packing["tight"].boolean() ? "They fit together, but it is tight." : "They fit together."),
        is_shared ? " Start each when the one before it is ready." : "");
  }
  for (const bool fits : {true, false}) {
    for (const Json &index : packing["order"].items()) {
      const Json &model = models[static_cast<size_t>(index.integer())];
      if (model["plan"]["fits"].boolean() != fits) continue;
      print("\n");
      print_packed_model(model, names_machines);
    }
  }
  for (const std::string &warning : warnings) print_notice("warning", warning);
}

}  // namespace cli
