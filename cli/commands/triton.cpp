#include <algorithm>

#include "commands.hpp"

namespace cli {
namespace {

// A server runs on one machine, so a repository must load on the one with the fewest GPUs.
int64_t fewest_gpus(const Arguments &arguments) {
  const Json topology = Json::parse(string_from(accelplan_topology_to_json, load_topology(arguments).get()));
  std::optional<int64_t> fewest;
  for (const Json &layout : topology["layouts"].items()) {
    const int64_t gpus = std::ranges::count_if(layout["devices"].items(),
                                               [](const Json &device) { return device["type"].shown() == "GPU"; });
    fewest = std::min(fewest.value_or(gpus), gpus);
  }
  return fewest.value_or(0);
}

std::string bytes_or_varies(const Json &bytes) { return bytes ? format_count(bytes.integer()) : "varies"; }

void print_triton_tensors(const Json &model) {
  std::vector<std::vector<std::string>> rows = {{"", "", "Type", "Dims", "Bytes", "Full batch"}};
  for (const auto &[key, label] : {std::pair("inputs", "  in"), std::pair("outputs", "  out")}) {
    for (const Json &tensor : model[key].items()) {
      const std::string type = tensor["data_type"].shown();
      rows.push_back({label, tensor["name"].shown(), type.substr(type.find('_') + 1), tensor["dims"].dump(),
                      bytes_or_varies(tensor["bytes"]), bytes_or_varies(tensor["max_batch_bytes"])});
    }
  }
  if (model["max_batch_bytes"]) rows.push_back({"  all", "", "", "", "", bytes_or_varies(model["max_batch_bytes"])});
  if (rows.size() > 1) print_table("llllrr", rows);
}

void print_triton_group(const Json &group) {
  const std::string kind = group["kind"].shown();
  std::string text = format("{}, {}", group["name"].shown(), kind);
  if (kind == "KIND_GPU" || kind == "KIND_AUTO") {
    text += format(", {} on {}", group["count"].integer(),
                   group["gpus"].items().empty() ? "every GPU" : "each of GPUs " + group["gpus"].dump());
  }
  if (group["instances"]) text += ": " + counted(group["instances"].integer(), "instance");
  print_wrapped("  group ", text);
}

void print_triton_model(const Json &model) {
  const bool valid = model["valid"].boolean();
  const std::string name = model["name"].text().empty() ? model["file"].shown() : model["name"].shown();
  std::string summary = valid ? styled(Style::green, "valid") : styled(Style::red, "not valid");
  if (model["backend"] || model["platform"]) {
    const int64_t batch = model["max_batch_size"].integer();
    summary += format(" ({}, {}, nice {})", model["backend"].shown(model["platform"].shown()),
                      batch > 0 ? format("batches of {}", batch) : "no batching", model["nice"].integer());
  }
  print_wrapped(styled(Style::bold, name) + ": ", summary);
  print_triton_tensors(model);
  for (const Json &group : model["instance_groups"].items()) print_triton_group(group);

  std::vector<std::string> steps;
  for (const Json &step : model["ensemble_steps"].items()) steps.push_back(step["model_name"].shown());
  if (!steps.empty()) print_wrapped("  steps ", joined(steps));
  for (const Json &problem : model["problems"].items()) {
    const std::string level =
        problem["is_error"].boolean() ? styled(Style::red, "error") : styled(Style::yellow, "warning");
    print_wrapped(format("  {}{}: ", level, problem["line"] ? ", line " + problem["line"].shown() : ""),
                  problem["message"].shown());
  }
}

void print_triton_report(const Json &report) {
  std::string_view gap;
  for (const Json &model : report["models"].items()) {
    print("{}", std::exchange(gap, "\n"));
    print_triton_model(model);
  }
  print_warnings(report);
}

}  // namespace

int run_triton(const Arguments &arguments) {
  const auto values = c_strings(arguments.all("set"));
  // Configurations are mostly checked away from their server, so this machine counts only when asked for.
  const int64_t gpu_count = arguments.text("on") ? fewest_gpus(arguments) : -1;
  const auto config = create(accelplan_triton_config_free, accelplan_triton_config_from_path,
                             arguments.text("PATH").value_or("").c_str(), values.data(), std::ssize(values), gpu_count);
  const std::string json = string_from(accelplan_triton_config_to_json, config.get());
  return answer(arguments, json, print_triton_report, accelplan_triton_config_is_valid(config.get()) != 0);
}

}  // namespace cli
