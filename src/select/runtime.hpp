#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "topology/topology.hpp"

// Which software stack drives a machine's devices, and so which variables it reads.
namespace accelplan {

enum class Runtime : uint8_t { unknown, mixed, cuda, rocm, neuron, ascend, gaudi, level_zero, tpu };

inline constexpr std::string_view kCudaVisible = "CUDA_VISIBLE_DEVICES", kCudaOrder = "CUDA_DEVICE_ORDER",
                                  kRocrVisible = "ROCR_VISIBLE_DEVICES", kHipVisible = "HIP_VISIBLE_DEVICES",
                                  kNeuronVisible = "NEURON_RT_VISIBLE_CORES", kNeuronCount = "NEURON_RT_NUM_CORES",
                                  kNeuronGrouping = "NEURON_LOGICAL_NC_CONFIG",
                                  kAscendVisible = "ASCEND_RT_VISIBLE_DEVICES",
                                  kGaudiVisible = "HABANA_VISIBLE_MODULES", kLevelZeroMask = "ZE_AFFINITY_MASK",
                                  kTpuVisible = "TPU_VISIBLE_CHIPS", kTorchelasticRun = "TORCHELASTIC_RUN_ID";

// Every variable that selection reads.
inline constexpr std::string_view kVisibilityVariables[] = {
    kCudaVisible,    kCudaOrder,     kRocrVisible,  kHipVisible,    kNeuronVisible, kNeuronCount,
    kNeuronGrouping, kAscendVisible, kGaudiVisible, kLevelZeroMask, kTpuVisible,    kTorchelasticRun,
};

// The value of the last NAME=VALUE with this name.
std::optional<std::string_view> setting_value(std::span<const std::string> settings, std::string_view name);

Runtime runtime_of(const Layout &layout);

// CUDA numbers such cards fastest first unless told otherwise, and the driver's tools by bus.
bool has_unlike_cards(const Layout &layout);

// The NeuronCores that one chip of the machine shows.
int64_t neuron_cores_per_chip(const Topology &topology, int64_t machine, std::span<const std::string> settings);

// The UUIDs of a card's MIG slices, in order. Empty when they are unknown.
std::span<const std::string> slice_uuids_of(const Machine &machine, int64_t index);

}  // namespace accelplan
