#include "options.hpp"

#include "call.hpp"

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

void accelplan_options_free(accelplan_options *options) { delete options; }
