#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "topology/view.hpp"

namespace accelplan {

// A tool's word for a link: "NV12", "PIX", "SOC", "HCCS_SW", "MX". "NA" is a link of unknown type.
std::optional<Link> link_named(std::string_view word);

// Gathers links as a source gives them, in one direction or in both.
class LinkCollector {
 public:
  void add(int32_t from, int32_t to, Link link);
  // One link for each pair, in order. Where the directions differ the weaker counts, and `view` gets a warning.
  std::vector<LinkView> finish(View &view);

 private:
  std::vector<LinkView> links_;
};

// Where a device or a NIC hangs in the PCI tree.
struct PciPlace {
  int64_t locality = 0;          // equal within one NUMA node
  int64_t host_bridge = 0;       // equal under one host bridge
  std::vector<int64_t> bridges;  // from the host bridge down
};

// The class that nvidia-smi's legend gives the path. `own_bridges` is how many bridges a source lists between a switch
// and a device that is plugged straight into it.
LinkType pci_path(const PciPlace &a, const PciPlace &b, size_t own_bridges);

struct PciNic {
  std::string name;
  PciPlace place;
};

// Gives the machine its NICs, and the PCIe path of each pair that has no link yet. `places` has one for each device.
void add_pci_paths(MachineView &machine, const std::vector<PciPlace> &places, const std::vector<PciNic> &nics,
                   size_t own_bridges);

// Joins each two devices that have lanes to NVSwitches, which are taken to form one fabric.
void add_switched_links(LinkCollector &links, const std::vector<int32_t> &lanes_to_switches);

}  // namespace accelplan
