// Loads the checkpoint in a folder: bench_checkpoints FOLDER.
#include "timing.hpp"

int main(int argc, char **argv) {
  if (argc != 2) return 2;
  int64_t parameters = 0;
  bench::Results results;
  results.add("folder", bench::seconds_per_call([&](int64_t /*call*/) {
                accelplan_model *model = nullptr;
                bench::check(accelplan_model_from_path(argv[1], &model, nullptr));
                parameters = accelplan_model_parameters(model);
                accelplan_model_free(model);
              }));
  results.add("parameters", static_cast<double>(parameters));
}
