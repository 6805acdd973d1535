#include "../allocations.hpp"
#include "timing.hpp"

// Tensor sizes and catalog look-ups through the C ABI: seconds for each call, and allocations in a thousand calls.
int main() {
  bench::Results results;
  const auto measure = [&](const std::string &name, const auto &body) {
    results.add(name, bench::seconds_per_call(body));
    const int64_t allocations = allocations_in([&] {
      for (int64_t call = 0; call < 1000; ++call) body(call);
    });
    results.add(name + " allocations", static_cast<double>(allocations));
  };
  const int64_t dims[] = {3, 224, 224};
  const char *const instances[] = {"ml.p5.48xlarge", "g5.xlarge", "trn1n.32xlarge", "ml.g6e.12xlarge"};
  const char *const cards[] = {"H100_SXM", "L4", "RTX_4090", "MI300X"};
  const char *const names[] = {"NVIDIA H100 80GB HBM3", "NVIDIA L4", "NVIDIA GeForce RTX 4090", "NVIDIA A40"};
  int64_t bytes = 0;
  int64_t devices = 0;
  const char *text = nullptr;

  measure("bytes", [&](int64_t call) {
    bench::check(accelplan_tensor_batch_bytes(ACCELPLAN_DATA_TYPE_FP32, dims, 3, call % 64, &bytes, nullptr));
  });
  measure("scaled bytes",
          [&](int64_t) { bench::check(accelplan_tensor_bytes(ACCELPLAN_DATA_TYPE_NVFP4, dims, 3, &bytes, nullptr)); });
  measure("instance", [&](int64_t call) {
    bench::check(accelplan_catalog_instance_device_count(nullptr, instances[call % 4], &devices, nullptr));
  });
  measure("no instance", [&](int64_t) {
    if (accelplan_catalog_instance_device_count(nullptr, "ml.m5.large", &devices, nullptr) !=
        ACCELPLAN_STATUS_NOT_FOUND) {
      std::abort();
    }
  });
  measure("accelerator", [&](int64_t call) {
    bench::check(accelplan_catalog_accelerator_usable_bytes(nullptr, cards[call % 4], &bytes, nullptr));
  });
  measure("from platform", [&](int64_t call) {
    bench::check(accelplan_catalog_accelerator_id(nullptr, names[call % 4], "runpod", &text, nullptr));
  });
  measure("to platform", [&](int64_t call) {
    bench::check(accelplan_catalog_accelerator_platform_name(nullptr, cards[call % 4], "runpod", &text, nullptr));
  });
  measure("json", [&](int64_t) {
    char *json = nullptr;
    bench::check(accelplan_catalog_instance_to_json(nullptr, instances[0], &json, nullptr));
    accelplan_string_free(json);
  });
}
