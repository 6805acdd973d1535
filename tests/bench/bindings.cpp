// The calls that each binding is timed beside. A binding's suite does the same work in its own language.
#include <array>
#include <string>

#include "timing.hpp"

namespace {

using bench::check;

void size_query(int64_t i) {
  const std::array<int64_t, 4> dims = {1 + (i % 64), 3, 224, 224};
  int64_t bytes = 0;
  check(accelplan_tensor_bytes(ACCELPLAN_DATA_TYPE_FP32, dims.data(), dims.size(), &bytes, nullptr));
}

void selection(int64_t /*i*/) {
  accelplan_selection *chosen = nullptr;
  check(accelplan_selection_from_text("0,2,5", 8, -1, 0, &chosen, nullptr));
  std::array<int64_t, 8> ids{};
  int64_t count = 0;
  check(accelplan_selection_ids(chosen, ids.data(), ids.size(), &count, nullptr));
  accelplan_selection_free(chosen);
}

// Sets the context, plans, and reads the verdict, the mesh (tp, pp and dp) and the bytes used.
void plan(const accelplan_model *model, const accelplan_topology *topology, int64_t i) {
  accelplan_options *options = nullptr;
  check(accelplan_options_create(&options, nullptr));
  check(accelplan_options_set(options, "context", std::to_string(1024 * (1 + (i % 64))).c_str(), nullptr));
  accelplan_plan *made = nullptr;
  check(accelplan_plan_create(model, topology, options, &made, nullptr));
  const int64_t ranks = accelplan_plan_tp(made) * accelplan_plan_pp(made) * accelplan_plan_dp(made);
  int64_t bytes = 0;
  check(accelplan_plan_memory_bytes(made, ACCELPLAN_MEMORY_KIND_USED, -1, &bytes, nullptr));
  if (accelplan_plan_fits(made) == 0 || ranks < 2) check(ACCELPLAN_STATUS_INTERNAL);
  accelplan_plan_free(made);
  accelplan_options_free(options);
}

}  // namespace

int main() {
  accelplan_model *model = nullptr;
  accelplan_topology *topology = nullptr;
  check(accelplan_model_from_name("llama-3.1-70b", &model, nullptr));
  check(accelplan_topology_from_name(nullptr, "p5.48xlarge", &topology, nullptr));

  bench::Results results;
  results.add("size", bench::seconds_per_call(size_query));
  results.add("selection", bench::seconds_per_call(selection));
  results.add("plan", bench::seconds_per_call([&](int64_t i) { plan(model, topology, i); }));
  accelplan_topology_free(topology);
  accelplan_model_free(model);
}
