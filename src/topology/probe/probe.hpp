#pragma once

#include <optional>
#include <string>

#include "topology/view.hpp"

// Asking this machine's drivers what it has.
namespace accelplan {

// A Mac's chip; elsewhere NVIDIA's cards if there are any, else AMD's. Throws reason "no_driver" when there is none.
View probe_local(const Catalog &catalog);

// The machine with its memory, and no device.
View probe_host();

// Each throws reason "no_driver", saying why, when it finds no card.
View probe_nvml(const Catalog &catalog);
// `sysfs` is where that file system is mounted.
View probe_amdgpu(const Catalog &catalog, const std::string &sysfs);

// What sysctl says of a Mac.
struct MacFacts {
  std::string chip;
  int64_t memory_bytes = 0;
  int64_t wired_limit_bytes = 0;  // that the user has set for the GPU; 0 for the default
};

// Nothing on any other system.
std::optional<MacFacts> ask_mac();
View view_of_mac(const Catalog &catalog, const MacFacts &mac);

}  // namespace accelplan
