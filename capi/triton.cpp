#include "accelplan/triton.h"

#include <memory>

#include "base/limits.hpp"
#include "call.hpp"
#include "triton/repository.hpp"

using namespace accelplan;
using namespace accelplan::capi;

struct accelplan_triton_config {
  std::shared_ptr<const triton::Report> value;
};

namespace {

triton::Settings triton_settings(const char *const *values, int64_t value_count, int64_t gpu_count) {
  if (gpu_count < -1 || gpu_count > limits::kDevicesPerMachine) {
    fail(Status::invalid_argument, "bad_value", "gpu_count must be from -1 to {}, not {}", limits::kDevicesPerMachine,
         gpu_count);
  }
  triton::Settings settings;
  if (gpu_count >= 0) settings.gpu_count = gpu_count;
  for (const char *value : input_array(values, value_count, "values"))
    settings.add_value(required_text(value, "a value"));
  return settings;
}

accelplan_triton_config *triton_handle(triton::Report report) {
  return new accelplan_triton_config{std::make_shared<const triton::Report>(std::move(report))};
}

const triton::Model *triton_model(const accelplan_triton_config *config, int64_t model) {
  if (model < 0 || model >= accelplan_triton_config_model_count(config)) return nullptr;
  return &config->value->models[static_cast<size_t>(model)];
}

}  // namespace

int32_t accelplan_triton_priority_nice(accelplan_triton_priority priority) { return triton::nice_level(priority); }

accelplan_status accelplan_triton_config_from_buffer(const char *data, int64_t size, const char *label,
                                                     const char *const *values, int64_t value_count, int64_t gpu_count,
                                                     accelplan_triton_config **out_config,
                                                     accelplan_error **out_error) {
  return guarded(out_error, [&] {
    auto &result = output(out_config, "out_config");
    result = triton_handle(triton::read_config(input_buffer(data, size), label != nullptr ? label : "config.pbtxt",
                                               triton_settings(values, value_count, gpu_count)));
  });
}

accelplan_status accelplan_triton_config_from_path(const char *path, const char *const *values, int64_t value_count,
                                                   int64_t gpu_count, accelplan_triton_config **out_config,
                                                   accelplan_error **out_error) {
  return guarded(out_error, [&] {
    auto &result = output(out_config, "out_config");
    result = triton_handle(
        triton::read_path(std::string(required_text(path, "path")), triton_settings(values, value_count, gpu_count)));
  });
}

accelplan_bool accelplan_triton_config_is_valid(const accelplan_triton_config *config) {
  return config != nullptr && config->value->is_valid() ? 1 : 0;
}

int64_t accelplan_triton_config_model_count(const accelplan_triton_config *config) {
  return config != nullptr ? std::ssize(config->value->models) : -1;
}

const char *accelplan_triton_config_model_name(const accelplan_triton_config *config, int64_t model) {
  const triton::Model *found = triton_model(config, model);
  return found != nullptr ? text_or_null(found->name) : nullptr;
}

int64_t accelplan_triton_config_max_batch_size(const accelplan_triton_config *config, int64_t model) {
  const triton::Model *found = triton_model(config, model);
  return found != nullptr ? found->max_batch_size : -1;
}

int64_t accelplan_triton_config_max_batch_bytes(const accelplan_triton_config *config, int64_t model) {
  const triton::Model *found = triton_model(config, model);
  return found != nullptr ? or_unknown(found->max_batch_bytes()) : -1;
}

int32_t accelplan_triton_config_nice(const accelplan_triton_config *config, int64_t model) {
  const triton::Model *found = triton_model(config, model);
  return found != nullptr ? found->nice : -1;
}

accelplan_status accelplan_triton_config_to_json(const accelplan_triton_config *config, char **out_json,
                                                 accelplan_error **out_error) {
  return guarded(out_error, [&] {
    auto &result = output(out_json, "out_json");
    result = owned_string(triton::report_json(*required(config, "config").value));
  });
}

void accelplan_triton_config_free(accelplan_triton_config *config) { delete config; }
