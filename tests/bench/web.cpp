// The native plans that the browser's are timed beside: each with its JSON. web.py passes the cases, as MODEL ON pairs.
#include <span>
#include <string>

#include "timing.hpp"

namespace {

using bench::check;

void plan_with_json(const accelplan_model *model, const accelplan_topology *topology, int64_t i) {
  accelplan_options *options = nullptr;
  check(accelplan_options_create(&options, nullptr));
  check(accelplan_options_set(options, "context", std::to_string(1024 * (1 + (i % 32))).c_str(), nullptr));
  accelplan_plan *made = nullptr;
  check(accelplan_plan_create(model, topology, options, &made, nullptr));
  char *json = nullptr;
  check(accelplan_plan_to_json(made, &json, nullptr));
  accelplan_string_free(json);
  accelplan_plan_free(made);
  accelplan_options_free(options);
}

}  // namespace

int main(int count, char **words) {
  bench::Results results;
  for (auto cases = std::span(words, count).subspan(1); cases.size() >= 2; cases = cases.subspan(2)) {
    accelplan_model *model = nullptr;
    accelplan_topology *topology = nullptr;
    check(accelplan_model_from_name(cases[0], &model, nullptr));
    check(accelplan_topology_from_name(nullptr, cases[1], &topology, nullptr));
    results.add(cases[0], bench::seconds_per_call([&](int64_t i) { plan_with_json(model, topology, i); }));
    accelplan_topology_free(topology);
    accelplan_model_free(model);
  }
}
