// The rules for an ensemble's own graph.
#include <set>

#include "base/text.hpp"
#include "triton/model.hpp"

namespace accelplan::triton {
namespace {

using TensorNames = std::set<std::string_view>;

TensorNames names_of(const std::vector<Tensor> &tensors) {
  TensorNames names;
  for (const Tensor &tensor : tensors) names.insert(tensor.name);
  return names;
}

void check_reads(Model &model) {
  TensorNames reached = names_of(model.inputs);
  for (const Step *step : steps_in_running_order(model)) {
    for (const auto &[own, tensor] : step->outputs) reached.insert(tensor);
  }
  for (const Step &step : model.steps) {
    for (const auto &[own, tensor] : step.inputs) {
      if (reached.contains(tensor)) continue;
      model.refuse(step.line, "unreachable_tensor", "step {} reads {}, which cannot be computed from the inputs",
                   quote(step.model_name), quote(tensor));
    }
  }
  for (const Tensor &output : model.outputs) {
    if (reached.contains(output.name)) continue;
    model.refuse(output.line, "unreachable_tensor", "output {} cannot be computed from the inputs", quote(output.name));
  }
}

void check_uses(Model &model) {
  TensorNames read, written;
  for (const Step &step : model.steps) {
    for (const auto &[own, tensor] : step.inputs) read.insert(tensor);
  }
  for (const Tensor &input : model.inputs) {
    if (read.contains(input.name)) continue;
    model.refuse(input.line, "unused_input", "no step reads input {}", quote(input.name));
  }
  const TensorNames outputs = names_of(model.outputs);
  for (const Step &step : model.steps) {
    for (const auto &[own, tensor] : step.outputs) {
      if (!written.insert(tensor).second) {
        model.refuse(step.line, "tensor_written_twice", "{} may be in only one output_map", quote(tensor));
      } else if (!read.contains(tensor) && !outputs.contains(tensor)) {
        model.refuse(step.line, "unused_tensor", "step {} writes {}, which is no output and which no step reads",
                     quote(step.model_name), quote(tensor));
      }
    }
  }
}

}  // namespace

std::vector<const Step *> steps_in_running_order(const Model &ensemble) {
  std::vector<const Step *> order;
  std::vector<std::string_view> ready;
  const auto run = [&](const Step &step) {
    order.push_back(&step);
    for (const auto &[own, tensor] : step.outputs) ready.push_back(tensor);
  };
  std::map<std::string_view, std::vector<size_t>> readers;
  std::vector<size_t> awaited;
  for (const Step &step : ensemble.steps) {
    for (const auto &[own, tensor] : step.inputs) readers[tensor].push_back(awaited.size());
    awaited.push_back(step.inputs.size());
    if (step.inputs.empty()) run(step);
  }
  for (const Tensor &input : ensemble.inputs) ready.push_back(input.name);

  while (!ready.empty()) {
    const auto waiting = readers.extract(ready.back());
    ready.pop_back();
    if (waiting.empty()) continue;
    for (const size_t reader : waiting.mapped()) {
      if (--awaited[reader] == 0) run(ensemble.steps[reader]);
    }
  }
  return order;
}

void check_ensemble(const Field &config, Model &model) {
  const Field &scheduling = config["ensemble_scheduling"];
  if (model.platform != "ensemble") {
    model.refuse(scheduling.line, "bad_ensemble", R"(ensemble_scheduling needs the platform "ensemble")");
  }
  for (const char *field : {"backend", "instance_group", "optimization", "model_warmup"}) {
    const bool is_empty_text = field == std::string_view("backend") && config[field].text.empty();
    if (config[field] && !is_empty_text) {
      model.refuse(config[field].line, "bad_ensemble", "an ensemble cannot have {}", field);
    }
  }
  if (model.steps.empty()) {
    return model.refuse(scheduling ? scheduling.line : config["platform"].line, "bad_ensemble",
                        "an ensemble needs ensemble_scheduling with at least one step");
  }
  for (const Step &step : model.steps) {
    if (step.model_name.empty() || step.inputs.empty() || step.outputs.empty()) {
      model.refuse(step.line, "bad_ensemble", "a step needs a model_name, an input_map and an output_map");
    }
  }
  check_reads(model);
  check_uses(model);
}

}  // namespace accelplan::triton
