#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <vector>

#include "place/availability.hpp"

namespace accelplan {

// A device, or one MIG slice of it, held whole or by bytes.
struct Hold {
  int64_t device = 0;
  std::optional<int32_t> slice;
  std::optional<int64_t> bytes;
  bool operator==(const Hold &) const = default;
};

// What a job wants of each of its devices.
struct Demand {
  int64_t memory_bytes = 0;
  bool shared = false;
  bool takes_slices = false;
  bool operator==(const Demand &) const = default;
};

// Who may take what: the sum of the holds on each device and slice, and each device's health.
class Holdings {
 public:
  explicit Holdings(const Topology &topology) : topology_(&topology), cards_(topology.device_count()) {}

  // Throws for a hold that could never be had.
  void check(const Hold &hold) const;
  // Whether no other hold stands in its way.
  bool is_compatible(const Hold &hold) const;
  // Also whether the device is healthy and available, and has the memory.
  bool allows(const Hold &hold) const;
  // The hold that would meet a demand on this device: of the slices that can, the one with the least to spare.
  std::optional<Hold> hold_for(int64_t device, const Demand &demand) const;
  // What a new job could have of this device: the card, or its emptiest slice.
  std::optional<FreeDevice> offer(int64_t device, bool shared) const;
  // With the claimed bytes counted as used.
  FreeDevice part(int64_t device, std::optional<int32_t> slice) const;

  void add(const Hold &hold) { count(hold, 1); }
  void remove(const Hold &hold) { count(hold, -1); }

  bool is_healthy(int64_t device) const { return cards_[device].healthy; }
  void set_healthy(int64_t device, bool healthy) { cards_[device].healthy = healthy; }

 private:
  struct Use {
    int64_t bytes = 0;
    int32_t holds = 0;  // a card's include those on its slices
    bool whole = false;
    bool healthy = true;
  };

  Use use_of(int64_t device, std::optional<int32_t> slice) const;
  void count(const Hold &hold, int32_t change);

  const Topology *topology_;
  std::vector<Use> cards_;
  std::map<std::pair<int64_t, int32_t>, Use> slices_;
};

}  // namespace accelplan
