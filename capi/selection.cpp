#include "accelplan/selection.h"

#include "call.hpp"
#include "select/runtime.hpp"
#include "select/selection.hpp"
#include "topology.hpp"

using namespace accelplan;
using namespace accelplan::capi;

// It refers to no other handle, so it holds its value and costs one allocation.
struct accelplan_selection {
  Selection value;
};

namespace {

template <typename Make>
accelplan_status make_selection(accelplan_selection **out_selection, accelplan_error **out_error, const Make &make) {
  return guarded(out_error, [&] {
    auto &result = output(out_selection, "out_selection");
    result = new accelplan_selection{make()};
  });
}

std::vector<std::string> input_settings(const char *const *settings, int64_t count) {
  std::vector<std::string> copies;
  for (const char *setting : input_array(settings, count, "settings")) {
    copies.emplace_back(required_text(setting, "a setting"));
  }
  return copies;
}

DeviceSupply input_supply(int64_t cuda_count, int64_t mps_count, accelplan_bool torchelastic) {
  if (cuda_count < -1 || mps_count < -1) {
    fail(Status::invalid_argument, "negative_count", "a count of devices must be -1 or more");
  }
  return {cuda_count, mps_count, torchelastic != 0};
}

}  // namespace

accelplan_status accelplan_selection_create(const accelplan_topology *topology, const char *spec,
                                            const char *const *settings, int64_t setting_count,
                                            accelplan_selection **out_selection, accelplan_error **out_error) {
  return make_selection(out_selection, out_error, [&] {
    return select_devices(*required(topology, "topology").value,
                          spec != nullptr ? std::optional<std::string_view>(spec) : std::nullopt,
                          input_settings(settings, setting_count));
  });
}

accelplan_status accelplan_selection_from_physical(const accelplan_topology *topology, const int64_t *ids,
                                                   int64_t id_count, const char *const *settings, int64_t setting_count,
                                                   accelplan_selection **out_selection, accelplan_error **out_error) {
  return make_selection(out_selection, out_error, [&] {
    return select_physical(*required(topology, "topology").value, input_array(ids, id_count, "ids"),
                           input_settings(settings, setting_count));
  });
}

accelplan_status accelplan_selection_from_text(const char *spec, int64_t cuda_count, int64_t mps_count,
                                               accelplan_bool torchelastic, accelplan_selection **out_selection,
                                               accelplan_error **out_error) {
  return make_selection(out_selection, out_error, [&] {
    const DeviceSupply supply = input_supply(cuda_count, mps_count, torchelastic);
    return select_by_count(DeviceSpec::from_text(required_text(spec, "spec")), supply);
  });
}

accelplan_status accelplan_selection_from_count(int64_t count, int64_t cuda_count, int64_t mps_count,
                                                accelplan_bool torchelastic, accelplan_selection **out_selection,
                                                accelplan_error **out_error) {
  return make_selection(out_selection, out_error, [&] {
    return select_by_count(DeviceSpec::from_count(count), input_supply(cuda_count, mps_count, torchelastic));
  });
}

accelplan_status accelplan_selection_from_ids(const int64_t *ids, int64_t id_count, int64_t cuda_count,
                                              int64_t mps_count, accelplan_bool torchelastic,
                                              accelplan_selection **out_selection, accelplan_error **out_error) {
  return make_selection(out_selection, out_error, [&] {
    const DeviceSupply supply = input_supply(cuda_count, mps_count, torchelastic);
    return select_by_count(DeviceSpec::from_ids(input_array(ids, id_count, "ids")), supply);
  });
}

accelplan_status accelplan_selection_from_trainer(const char *accelerator, const char *spec, int64_t cuda_count,
                                                  int64_t mps_count, accelplan_bool torchelastic,
                                                  accelplan_bool interactive, accelplan_selection **out_selection,
                                                  accelplan_error **out_error) {
  return make_selection(out_selection, out_error, [&] {
    return select_as_trainer(required_text(accelerator, "accelerator"), required_text(spec, "spec"),
                             input_supply(cuda_count, mps_count, torchelastic), interactive != 0);
  });
}

accelplan_status accelplan_selection_ids(const accelplan_selection *selection, int64_t *out_ids, int64_t capacity,
                                         int64_t *out_count, accelplan_error **out_error) {
  return guarded(out_error,
                 [&] { output_array(required(selection, "selection").value.ids, out_ids, capacity, out_count); });
}

accelplan_status accelplan_selection_physical(const accelplan_selection *selection, int64_t *out_ids, int64_t capacity,
                                              int64_t *out_count, accelplan_error **out_error) {
  return guarded(out_error,
                 [&] { output_array(required(selection, "selection").value.physical, out_ids, capacity, out_count); });
}

int64_t accelplan_selection_root(const accelplan_selection *selection) {
  return selection != nullptr && !selection->value.ids.empty() ? selection->value.ids.front() : -1;
}

const char *accelplan_selection_accelerator(const accelplan_selection *selection) {
  return selection != nullptr ? selection->value.accelerator : nullptr;
}

int64_t accelplan_selection_variable_count(const accelplan_selection *selection) {
  return selection != nullptr && selection->value.env ? std::ssize(*selection->value.env) : -1;
}

accelplan_status accelplan_selection_variable(const accelplan_selection *selection, int64_t index,
                                              const char **out_name, const char **out_value,
                                              accelplan_error **out_error) {
  return guarded(out_error, [&] {
    const char *&name = output(out_name, "out_name"), *&value = output(out_value, "out_value");
    const auto &env = required(selection, "selection").value.env;
    if (!env || index < 0 || index >= std::ssize(*env)) {
      fail(Status::invalid_argument, "out_of_range", "the selection has no variable {}", index);
    }
    name = (*env)[static_cast<size_t>(index)].first.c_str();
    value = (*env)[static_cast<size_t>(index)].second.c_str();
  });
}

accelplan_status accelplan_selection_to_json(const accelplan_selection *selection, char **out_json,
                                             accelplan_error **out_error) {
  return guarded(out_error, [&] {
    auto &result = output(out_json, "out_json");
    result = owned_string(selection_json(required(selection, "selection").value));
  });
}

void accelplan_selection_free(accelplan_selection *selection) { delete selection; }

const char *accelplan_visibility_variable(int64_t index) {
  // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage): each is a string literal.
  return index >= 0 && index < std::ssize(kVisibilityVariables) ? kVisibilityVariables[index].data() : nullptr;
}
