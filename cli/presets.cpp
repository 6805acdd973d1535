#include "commands.hpp"
#include "json.hpp"
#include "terminal.hpp"

namespace cli {
namespace {

int run_presets(const Arguments &arguments) {
  const std::string json = string_from(accelplan_presets_to_json);
  if (arguments.is_on("json")) {
    print("{}\n", json);
    return kYes;
  }
  std::vector<std::vector<std::string>> rows;
  for (const Json &preset : Json::parse(json)["presets"].items()) {
    const std::string name = preset["name"].text();
    rows.push_back({name, format("{:.1f}B", preset["parameters"].real() / 1e9), preset["source"].text()});
  }
  print_table("lrl", rows);
  return kYes;
}

}  // namespace

extern const Command kPresetsCommand = {"presets", "List the models that are known by name",
                                        [] { return std::vector<Flag>(); }, run_presets};

}  // namespace cli
