#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "catalog/accelerator.hpp"
#include "mesh/kinds.hpp"
#include "topology/built_once.hpp"

namespace accelplan {

// A MIG instance.
struct Slice {
  std::string profile;
  std::optional<int64_t> usable_bytes;
  bool operator==(const Slice &) const = default;
};

struct Device {
  DeviceType type = DeviceType::gpu;
  const Accelerator *accelerator = nullptr;  // of the topology's catalog; null when the card is unknown
  std::optional<int64_t> memory_bytes;       // the driver's total
  std::optional<int64_t> usable_bytes;       // what plans use
  bool usable_is_estimate = false;
  std::optional<int32_t> numa;
  std::vector<Slice> slices;                     // in MIG mode work goes to one of these, not to the card
  std::string product;                           // the source's name for a card that the catalog does not know
  std::shared_ptr<const Accelerator> described;  // what the source says of such a card, if it tells the maker

  // What plans go by. Null when not even the maker is known.
  const Accelerator *card() const { return accelerator != nullptr ? accelerator : described.get(); }
  bool operator==(const Device &) const = default;
};

inline constexpr int64_t kMostLanes = 1024;

struct Link {
  LinkType type = LinkType::unknown;
  int32_t lanes = 0;        // 0 when unknown
  int64_t bytes_per_s = 0;  // one direction; 0 when unknown
  bool operator==(const Link &) const = default;
};

struct Nic {
  std::string name;
  std::vector<LinkType> links;  // one for each device
  bool operator==(const Nic &) const = default;
};

struct DeviceLink {
  int32_t a = 0, b = 0;  // a < b
  Link link;
  bool operator==(const DeviceLink &) const = default;
};

class LinkTables;

// One kind of machine: its devices and links, and the tables that placement needs. Immutable.
class Layout {
 public:
  // `links` are sorted by their ends, and name no pair twice.
  Layout(std::vector<Device> devices, std::vector<DeviceLink> links, std::vector<Nic> nics);

  std::span<const Device> devices() const { return devices_; }
  std::span<const DeviceLink> links() const { return links_; }
  std::span<const Nic> nics() const { return nics_; }
  // Between two different devices, in either order. Of type `unknown` when no source records it.
  const Link &link(int64_t a, int64_t b) const;
  // The same for layouts that are alike, also when they are of different topologies.
  uint64_t fingerprint() const { return fingerprint_; }

  // Filled by place/link_tables.hpp.
  const BuiltOnce<LinkTables> &tables() const { return tables_; }

 private:
  std::vector<Device> devices_;
  std::vector<DeviceLink> links_;
  std::vector<Nic> nics_;
  uint64_t fingerprint_;
  BuiltOnce<LinkTables> tables_;
};

}  // namespace accelplan
