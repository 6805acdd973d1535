#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

namespace accelplan {

// Paddle's numbers, then ours.
enum class DeviceType : int32_t { unknown, cpu, gpu, xpu, npu, dcu, nic, tpu, hpu };
enum class LinkType : int32_t {
  unknown,
  loc,
  sys,
  phb,
  pix,
  pib,
  nvl,
  nvb,
  net,
  node,
  pxb,
  pcie,
  xgmi,
  neuron,
  hccs,
  sio,
  metax,
  roce,
  ici,
};

inline constexpr auto kDeviceTypeNames =
    std::to_array<std::string_view>({"UNKNOWN", "CPU", "GPU", "XPU", "NPU", "DCU", "NIC", "TPU", "HPU"});
inline constexpr auto kLinkTypeNames =
    std::to_array<std::string_view>({"UNKNOWN", "LOC", "SYS", "PHB", "PIX", "PIB", "NVL", "NVB", "NET", "NODE", "PXB",
                                     "PCIE", "XGMI", "NEURON", "HCCS", "SIO", "METAX", "ROCE", "ICI"});

constexpr std::string_view name_of(DeviceType type) { return kDeviceTypeNames[static_cast<size_t>(type)]; }
constexpr std::string_view name_of(LinkType type) { return kLinkTypeNames[static_cast<size_t>(type)]; }

// The value whose name, in `names`, is exactly `name`.
template <typename Type, size_t Count>
constexpr std::optional<Type> type_named(const std::array<std::string_view, Count> &names, std::string_view name) {
  for (size_t i = 0; i < Count; ++i) {
    if (names[i] == name) return static_cast<Type>(i);
  }
  return std::nullopt;
}

}  // namespace accelplan
