#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "select/device_spec.hpp"
#include "select/visibility.hpp"

namespace accelplan {

struct Selection {
  const char *accelerator = nullptr;  // "cuda", "mps" or "cpu", where Lightning's Trainer would choose one
  std::vector<int64_t> ids;           // logical: they count through the visible devices. The first is the root
  std::vector<int64_t> physical;      // ids in the topology; -1 for the card of a slice that cannot be found
  std::optional<VisibleSlice> slice;  // when the one device is a MIG slice
  std::optional<NamedTexts> env;      // for a child on the root's machine; empty optional: no such setting
  std::vector<std::string> warnings;
};

// The devices that remain after the visibility variables among `settings` (NAME=VALUE), and then `spec`. As in
// Lightning, both apply to each machine; a spec with UUIDs applies to the topology as a whole.
Selection select_devices(const Topology &topology, std::optional<std::string_view> spec,
                         std::span<const std::string> settings);

// How busy a device is, in any unit. A count takes the least busy, and of equals the first. A machine whose every
// device has the greatest load is passed over.
using DeviceLoad = std::function<int64_t(int64_t device)>;

// As select_devices(), for work that needs the cards themselves: `physical` never holds -1, and `env` is not made.
Selection remaining_devices(const Topology &topology, std::optional<std::string_view> spec,
                            std::span<const std::string> settings, const DeviceLoad &load = {});

// These devices of one machine, as a child that inherits `settings` will see them.
Selection select_physical(const Topology &topology, std::span<const int64_t> devices,
                          std::span<const std::string> settings);

// Lightning's parser, which knows only how many devices there are.
Selection select_by_count(DeviceSpec spec, const DeviceSupply &supply);

// The layer above it: Trainer(accelerator=..., devices=...).
Selection select_as_trainer(std::string_view accelerator, std::string_view spec, const DeviceSupply &supply,
                            bool interactive);

std::string selection_json(const Selection &selection);

}  // namespace accelplan
