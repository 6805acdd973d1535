#pragma once

#include <string_view>
#include <vector>

#include "mesh/mesh.hpp"

// Axes from text, and in the orders that engines give them.
namespace accelplan {

// "dp=2,tp=4", or sizes alone: "2x4", "[2, 4]". The slowest axis comes first.
std::vector<Axis> parse_axes(std::string_view text);

// All five of Megatron's axes, those not in `sizes` being 1. `order` is Megatron's, fastest first; empty is its
// default.
std::vector<Axis> megatron_axes(std::span<const Axis> sizes, std::string_view order);

// dp, pp, pcp and tp, likewise.
std::vector<Axis> vllm_axes(std::span<const Axis> sizes);

// `order` is empty to keep the axes as they are, "megatron", "vllm", or an order for Megatron such as "tp-pp-dp".
std::vector<Axis> arrange_axes(std::vector<Axis> axes, std::string_view order);

}  // namespace accelplan
