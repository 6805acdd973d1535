#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "topology/topology.hpp"

// What one source (a tool's output, a driver, a name, calls from code) says about some hardware. It holds only what
// that source records: the catalog fills in the rest when a topology is built, so that views merge without mistaking
// a default for a contradiction.
namespace accelplan {

struct SliceView {
  std::string profile;
  std::string uuid;
  std::optional<int64_t> memory_bytes, used_bytes;
};

struct DeviceView {
  std::optional<DeviceType> type;
  const Accelerator *accelerator = nullptr;
  bool is_guess = false;       // `accelerator` stands for several cards that are alike
  bool size_is_named = false;  // as in "RTX 3060 12GB"
  std::string product;         // the card's name as the source gives it
  std::optional<int64_t> memory_bytes, usable_bytes, used_bytes;
  bool usable_is_estimate = false;
  std::optional<int32_t> numa;
  std::string uuid;
  std::vector<SliceView> slices;
  bool allocated = false;
  Tenancy tenancy;                // only when allocated
  bool mig_enabled = false;       // it may be, though the source lists no slice
  std::optional<int32_t> index;   // the tool's own number for it
  std::optional<int64_t> bus_id;  // PCI domain, bus, device and function, packed so that they sort
  std::string fault;              // the error that it reports, which keeps work off it
  // These count for a card that the catalog lacks.
  std::string vendor, target;  // as the catalog writes them: "AMD"; "7.5" or "gfx1100"
  bool shares_host_memory = false;
  // The host's memory that AMD's driver may map for it (GTT). Only an APU computes from there.
  std::optional<int64_t> mappable_bytes, mapped_bytes;
};

struct LinkView {
  int32_t a = 0, b = 0;  // a < b
  Link link;             // its speed is modelled unless the source gives one
};

struct MachineView {
  std::string name;  // empty when the source does not name the machine
  std::vector<std::string> path;
  const Instance *instance = nullptr;
  bool schedulable = true;
  std::vector<std::string> partitions;
  std::optional<int64_t> host_memory_bytes;
  bool is_partial = false;                         // the source says that it leaves devices out
  std::optional<std::vector<DeviceView>> devices;  // empty optional: the source is silent on devices
  std::optional<int64_t> links_of;                 // an earlier machine, whose links and NICs this one has too
  std::vector<LinkView> links;
  std::vector<Nic> nics;
  bool links_assumed = false;      // they come from the catalog, so any that a tool records win
  bool links_from_driver = false;  // the driver classed each pair, so a link that is not shown is not there
};

struct View {
  std::string source;  // the file or name, for messages
  std::vector<MachineView> machines;
  std::vector<std::string> warnings;
  std::vector<std::shared_ptr<const Mesh>> meshes;
};

// "3g.40gb" for the compute instance "1c.3g.40gb", which has all its memory. Any other MIG profile is its own.
std::string_view gpu_instance_of(std::string_view profile);

// Gives each machine its own copy of the links and NICs that it shares, as merging needs.
void spell_out_links(View &view);

// Fills in what the catalog knows, models link speeds, and shares one layout among machines that are alike.
std::shared_ptr<const Topology> build_topology(std::shared_ptr<const Catalog> catalog, View view);

}  // namespace accelplan
