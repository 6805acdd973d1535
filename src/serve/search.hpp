#pragma once

#include <optional>

#include "serve/ledger.hpp"

namespace accelplan {

enum class Aim : uint8_t {
  fewest_devices,
  latency,
  throughput,
  longest_context,  // up to the context given
  least_shortfall,  // the only aim that a mesh which does not fit can win
};

struct SearchTerms {
  Aim aim = Aim::fewest_devices;
  int64_t context = 0;
  bool needs_room = false;  // for the error of the fitted lines
  bool keeps_pins = true;   // the axes that the options fix
};

// A mesh with its ledger and its devices.
struct MeshChoice : Allotment {
  Ledger ledger;
};

// The best mesh that the engine accepts and the hardware can hold. Among equals it takes the fewest machines, then
// a mesh with no pipeline inside a machine, then the fewest devices.
std::optional<MeshChoice> search_meshes(const Model &model, const EngineProfile &engine, const Options &options,
                                        const Hardware &hardware, const SearchTerms &terms);

}  // namespace accelplan
