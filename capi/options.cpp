#include "options.hpp"

#include "call.hpp"
#include "model.hpp"
#include "options/known_options.hpp"

using namespace accelplan;
using namespace accelplan::capi;

accelplan_status accelplan_options_create(accelplan_options **out_options, accelplan_error **out_error) {
  return guarded(out_error, [&] {
    auto &result = output(out_options, "out_options");
    result = new accelplan_options{};
  });
}

accelplan_status accelplan_options_set(accelplan_options *options, const char *name, const char *value,
                                       accelplan_error **out_error) {
  return guarded(out_error, [&] {
    set_option(required(options, "options").values, required_text(name, "name"), required_text(value, "value"));
  });
}

accelplan_status accelplan_options_set_draft(accelplan_options *options, const char *name, const accelplan_model *model,
                                             accelplan_error **out_error) {
  return guarded(out_error, [&] {
    Options &values = required(options, "options").values;
    const auto &draft = required(model, "model").model;
    set_option(values, "draft", required_text(name, "name"));
    values.draft_model = draft;
  });
}

accelplan_status accelplan_known_options_to_json(char **out_json, accelplan_error **out_error) {
  return guarded(out_error, [&] {
    auto &result = output(out_json, "out_json");
    result = owned_string(kKnownOptionsJson);
  });
}

void accelplan_options_free(accelplan_options *options) { delete options; }
