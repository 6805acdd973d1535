// The whole search for a layout that trains Llama-3.1-405B on H100s.
#include <string>

#include "timing.hpp"

namespace {

constexpr int64_t kGpusPerMachine = 8;

double search_seconds(const accelplan_model *model, const accelplan_topology *machine, const char *engine,
                      int64_t gpus) {
  const std::string nodes = std::to_string(gpus / kGpusPerMachine);
  accelplan_options *options = nullptr;
  bench::check(accelplan_options_create(&options, nullptr));
  for (const auto &[name, value] :
       {std::pair{"train", "full"}, std::pair{"engine", engine}, std::pair{"context", "8192"},
        std::pair{"global-batch", "2048"}, std::pair{"nodes", nodes.c_str()}}) {
    bench::check(accelplan_options_set(options, name, value, nullptr));
  }
  const double seconds = bench::seconds_per_call([&](int64_t) {
    accelplan_plan *plan = nullptr;
    bench::check(accelplan_plan_create(model, machine, options, &plan, nullptr));
    if (accelplan_plan_fits(plan) == 0) bench::check(ACCELPLAN_STATUS_INTERNAL);
    accelplan_plan_free(plan);
  });
  accelplan_options_free(options);
  return seconds;
}

}  // namespace

int main() {
  bench::Results results;
  accelplan_model *model = nullptr;
  accelplan_topology *machine = nullptr;
  bench::check(accelplan_model_from_name("llama-3.1-405b", &model, nullptr));
  bench::check(accelplan_topology_from_name(nullptr, "p5.48xlarge", &machine, nullptr));
  for (const char *engine : {"megatron", "fsdp"}) {
    for (const int64_t gpus : {1024, 16384}) {
      results.add(std::string(engine) + " " + std::to_string(gpus), search_seconds(model, machine, engine, gpus));
    }
  }
  accelplan_topology_free(machine);
  accelplan_model_free(model);
}
