#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <optional>
#include <vector>

#include "base/fingerprint.hpp"
#include "place/availability.hpp"
#include "place/fleet.hpp"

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
  explicit Holdings(const Fleet &fleet) : fleet_(&fleet), cards_(fleet.device_count()) {}
  Holdings(const Holdings &other, const Fleet &fleet) : fleet_(&fleet), cards_(other.cards_), slices_(other.slices_) {}
  // Makes room for the devices of a fleet that grows.
  void cover(int64_t devices) { cards_.resize(std::max(cards_.size(), static_cast<size_t>(devices))); }

  // Throws for a hold that could never be had.
  void check(const Hold &hold) const;
  // Whether no other hold stands in its way.
  bool is_compatible(const Hold &hold) const;
  // Also whether the device is healthy and open, and has the memory.
  bool allows(const Hold &hold) const;
  // The hold that would meet a demand on this device: of the slices that can, the one with the least to spare.
  std::optional<Hold> hold_for(int64_t device, const Demand &demand) const;
  // What a new job could have of this device: the card, or its emptiest slice.
  std::optional<FreeDevice> offer(int64_t device, bool shared) const;
  // With the claimed bytes counted as used.
  FreeDevice part(int64_t device, std::optional<int32_t> slice) const;
  // Whether a job that shares, or one that does not, finds it held.
  bool is_taken(int64_t device, std::optional<int32_t> slice, bool shared) const;
  bool is_held(int64_t device) const { return cards_[device].holds > 0; }
  // All that bears on what a new job could have of it.
  void add_state(int64_t device, Fingerprint &print) const;

  void add(const Hold &hold) { count(hold, 1); }
  void remove(const Hold &hold) { count(hold, -1); }

  bool is_healthy(int64_t device) const { return cards_[device].healthy; }
  void set_healthy(int64_t device, bool healthy) { cards_[device].healthy = healthy; }
  // A device is closed when its scheduler has given it away, or its machine takes no work.
  bool is_open(int64_t device) const { return cards_[device].open; }
  void set_open(int64_t device, bool open) { cards_[device].open = open; }

 private:
  struct Use {
    int64_t bytes = 0;
    int32_t holds = 0;  // a card's include those on its slices
    bool whole = false;
    bool healthy = true;
    bool open = false;
  };

  Use use_of(int64_t device, std::optional<int32_t> slice) const;
  void count(const Hold &hold, int32_t change);

  const Fleet *fleet_;
  std::vector<Use> cards_;
  std::map<std::pair<int64_t, int32_t>, Use> slices_;
};

}  // namespace accelplan
