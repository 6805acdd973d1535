// The rules for an ensemble's graph, and for its steps against the models that they name.
#include <set>

#include "base/suggest.hpp"
#include "base/text.hpp"
#include "triton/model.hpp"

namespace accelplan::triton {
namespace {

// The ensemble's tensors that its steps can compute from its inputs.
std::set<std::string_view> reachable_tensors(const Model &model) {
  std::vector<std::string_view> ready;
  const auto run = [&](const Step &step) {
    for (const auto &[own, tensor] : step.outputs) ready.push_back(tensor);
  };
  std::map<std::string_view, std::vector<size_t>> readers;
  std::vector<size_t> awaited;
  for (const Step &step : model.steps) {
    for (const auto &[own, tensor] : step.inputs) readers[tensor].push_back(awaited.size());
    awaited.push_back(step.inputs.size());
    if (step.inputs.empty()) run(step);
  }
  for (const Tensor &input : model.inputs) ready.push_back(input.name);

  std::set<std::string_view> reached;
  while (!ready.empty()) {
    const std::string_view tensor = ready.back();
    ready.pop_back();
    if (!reached.insert(tensor).second) continue;
    for (const size_t reader : readers[tensor]) {
      if (--awaited[reader] == 0) run(model.steps[reader]);
    }
  }
  return reached;
}

void check_graph(Model &model) {
  const auto reached = reachable_tensors(model);
  std::set<std::string_view> read;
  for (const Step &step : model.steps) {
    if (step.model_name.empty()) model.refuse(step.line, "bad_ensemble", "a step needs a model_name");
    for (const auto &[own, tensor] : step.inputs) {
      read.insert(tensor);
      if (reached.contains(tensor)) continue;
      model.refuse(step.line, "unreachable_tensor", "step {} reads {}, which cannot be computed from the inputs",
                   quote(step.model_name), quote(tensor));
    }
  }
  for (const Tensor &input : model.inputs) {
    if (!read.contains(input.name))
      model.refuse(input.line, "unused_input", "no step reads input {}", quote(input.name));
  }
  for (const Tensor &output : model.outputs) {
    if (reached.contains(output.name)) continue;
    model.refuse(output.line, "unreachable_tensor", "output {} cannot be computed from the inputs", quote(output.name));
  }
}

using TensorsByName = std::map<std::string_view, const Tensor *>;

TensorsByName by_name(const std::vector<Tensor> &tensors) {
  TensorsByName index;
  for (const Tensor &tensor : tensors) index.emplace(tensor.name, &tensor);
  return index;
}

struct Member {
  const Model *model;
  TensorsByName inputs, outputs;
};

// `typed` holds, for each of the ensemble's tensors, the first declaration seen.
void check_mapping(const Step &step, const std::map<std::string, std::string> &mapping, const TensorsByName &declared,
                   std::string_view side, TensorsByName &typed, Model &ensemble) {
  if (declared.empty()) return;  // the backend supplies them
  for (const auto &[own, shared] : mapping) {
    const auto tensor = declared.find(own);
    if (tensor == declared.end()) {
      ensemble.refuse(step.line, "unknown_tensor", "model {} has no {} {}", quote(step.model_name), side, quote(own));
      continue;
    }
    const Tensor &first = *typed.emplace(shared, tensor->second).first->second;
    if (first.type == tensor->second->type) continue;
    ensemble.refuse(step.line, "data_type_mismatch", "{} is {} elsewhere, but {} in model {}", quote(shared),
                    first.type_name, tensor->second->type_name, quote(step.model_name));
  }
}

}  // namespace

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
  check_graph(model);
}

void check_steps(std::vector<Model> &repository) {
  constexpr int64_t kMostSuggestions = 100;  // each takes a pass over the names
  std::map<std::string_view, Member> members;
  std::vector<std::string_view> names;
  for (const Model &model : repository) {
    members.emplace(model.name, Member{&model, by_name(model.inputs), by_name(model.outputs)});
    names.push_back(model.name);
  }
  int64_t suggestions = 0;
  for (Model &ensemble : repository) {
    TensorsByName typed = by_name(ensemble.inputs);
    typed.merge(by_name(ensemble.outputs));
    for (Step &step : ensemble.steps) {
      const auto found = members.find(step.model_name);
      step.found = found != members.end();
      if (found == members.end()) {
        ensemble.refuse(step.line, "missing_step", "the repository has no model {}{}", quote(step.model_name),
                        ++suggestions <= kMostSuggestions ? did_you_mean(step.model_name, names) : "");
        continue;
      }
      const auto &[model, inputs, outputs] = found->second;
      if (model == &ensemble) ensemble.refuse(step.line, "bad_ensemble", "an ensemble cannot be its own step");
      if (model->max_batch_size > 0 && model->max_batch_size < ensemble.max_batch_size) {
        ensemble.refuse(step.line, "step_batch_too_small", "the ensemble takes batches of {}, but model {} only of {}",
                        ensemble.max_batch_size, quote(step.model_name), model->max_batch_size);
      }
      check_mapping(step, step.inputs, inputs, "input", typed, ensemble);
      check_mapping(step, step.outputs, outputs, "output", typed, ensemble);
    }
  }
}

}  // namespace accelplan::triton
