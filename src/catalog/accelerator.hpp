#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace accelplan {

// One device as its driver shows it. Empty text and empty optionals are unknown.
struct Accelerator {
  std::string id;
  std::string vendor;                         // NVIDIA, AMD, AWS, Google, Intel, Huawei, ...
  std::string kind;                           // GPU, APU, NPU, HPU, TPU
  std::string architecture;                   // Hopper, CDNA3, ...
  std::string target;                         // "9.0" or "gfx942"
  std::optional<int32_t> compute_capability;  // NVIDIA's, as 90 for 9.0

  std::optional<double> marketed_gb;  // a label: never compute with it
  std::optional<int64_t> driver_total_bytes;
  std::optional<int64_t> usable_bytes;  // what the runtime reports as its total
  bool usable_is_estimate = false;
  bool shares_host_memory = false;

  std::optional<double> memory_bytes_per_s;
  std::optional<double> fp16_flops, fp8_flops;  // dense
  std::optional<bool> has_bf16, has_fp8;

  std::string link_type;  // nvlink4, xgmi, none, ...
  std::optional<int32_t> link_count;
  std::optional<int64_t> link_bytes_per_s;  // all links together, in one direction
  std::optional<int32_t> pcie_generation;

  std::optional<int32_t> cores;
  std::optional<int32_t> workers;  // processes per device, which share its memory equally
};

}  // namespace accelplan
