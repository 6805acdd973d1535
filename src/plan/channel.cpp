#include "plan/channel.hpp"

#include <algorithm>

#include "place/mesh_placement.hpp"

namespace accelplan {
namespace {

// Fitted to published single-stream decode speeds.
constexpr double kFabricHopSeconds = 4e-6, kPcieHopSeconds = 20e-6;

}  // namespace

Channel channel_through(const Topology &topology, std::vector<int64_t> ring) {
  const auto ranks = static_cast<double>(ring.size());
  ring.erase(std::unique(ring.begin(), ring.end()), ring.end());
  if (ring.size() == 1) return {.hop_seconds = kFabricHopSeconds, .bytes_per_s = HUGE_VAL, .ranks = ranks};
  const Link link = slowest_link(topology, ring);
  const double modelled = link.bytes_per_s > 0 ? static_cast<double>(link.bytes_per_s) : kPcieBytesPerSecond;
  switch (link.type) {
    case LinkType::nvl:
    case LinkType::neuron:
    case LinkType::ici: return {kFabricHopSeconds, modelled, ranks};
    // A link to every peer, all used at once.
    case LinkType::xgmi:
    case LinkType::hccs: return {kFabricHopSeconds, modelled * (ranks - 1), ranks};
    case LinkType::net: return {kNetworkHopSeconds, modelled, ranks};
    default: return {kPcieHopSeconds, std::min(modelled, kPcieBytesPerSecond), ranks};
  }
}

}  // namespace accelplan
