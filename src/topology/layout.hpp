#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "catalog/accelerator.hpp"
#include "mesh/kinds.hpp"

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
  std::vector<Slice> slices;  // in MIG mode work goes to one of these, not to the card
  bool operator==(const Device &) const = default;
};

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

// One kind of machine: its devices and links, and the tables that placement needs. Immutable.
class Layout {
 public:
  std::span<const Device> devices() const;
  std::span<const Nic> nics() const;
  // Between two different devices, in either order.
  const Link &link(int64_t a, int64_t b) const;
};

}  // namespace accelplan
