#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "place/availability.hpp"

namespace accelplan {

// Of memory that a device shares with its host. Above this the host starts to thrash, by vLLM's own threshold.
inline constexpr double kMostOfSharedMemory = 0.8;

inline bool is_from(const Accelerator *accelerator, std::string_view vendor) {
  return accelerator != nullptr && accelerator->vendor == vendor;
}

// Whether the fitted overheads say anything about this card.
inline bool overheads_are_known(const Accelerator *accelerator) {
  return (is_from(accelerator, "NVIDIA") || is_from(accelerator, "AMD")) && !accelerator->target.empty();
}

// What one worker has: a device, a MIG slice, or one core's share of a chip.
struct RankMemory {
  const Accelerator *accelerator = nullptr;
  int64_t total_bytes = 0, used_bytes = 0;
  int64_t driver_bytes = 0;  // the total that engines choose their defaults by
  bool is_estimate = false;
  double card_share = 1;  // of the card's bandwidth and compute

  int64_t free_bytes() const { return total_bytes - used_bytes; }
  // What a default leaves to a host that shares this memory.
  int64_t host_share() const {
    const bool is_shared = accelerator != nullptr && accelerator->shares_host_memory;
    return is_shared ? static_cast<int64_t>((1 - kMostOfSharedMemory) * static_cast<double>(total_bytes)) : 0;
  }
  // How far the total may be off.
  int64_t error_bytes() const;
  bool operator==(const RankMemory &) const = default;
};

// Devices that can serve in one mesh: of one vendor and partition, and none with less free memory than `weakest`.
// It borrows its lists from DevicePools.
struct DevicePool {
  std::span<const int64_t> ids;        // ascending
  std::span<const RankMemory> memory;  // for each id; empty when all are like `weakest`
  RankMemory weakest, strongest;
  std::span<const int64_t> machine_ranks;  // how many ranks each machine can hold, most first
  int64_t machine_count = 0;               // that `ids` lie in; `machine_ranks` lists only as many as may be used
  int64_t copies = 1;                      // of its one machine that may be added, under --nodes auto
  int64_t machine_stride = 1;              // between the ids of those copies
  int64_t workers = 1;                     // ranks on each device
  std::optional<int32_t> slice;            // set for a MIG slice, which is a pool by itself
  bool is_linked = false;                  // by NVLink
  bool machines_are_alike = false;         // there are several, and each offers the same devices
  // The least among its machines, where known.
  std::optional<int64_t> host_memory_bytes;
  std::optional<double> network_bytes_per_s;

  int64_t rank_count() const;
  // The fewest machines that hold an equal number of these ranks each; 0 when none do.
  int64_t machines_for(int64_t ranks) const;
  const RankMemory &memory_of(int64_t id) const;
};

// Free devices, sorted into the sets that can work together.
class DevicePools {
 public:
  // Devices of unknown memory are left out. `memory_is_given` when the user's figure replaces the driver's.
  DevicePools(const Topology &topology, std::span<const FreeDevice> free, bool memory_is_given);
  // Of all that the topology itself has free.
  explicit DevicePools(const Topology &topology) : DevicePools(topology, free_devices(topology), false) {}
  DevicePools(const DevicePools &) = delete;
  DevicePools &operator=(const DevicePools &) = delete;

  // The most inclusive first.
  std::span<const DevicePool> all() const { return pools_; }
  // The kinds of card among them; null for an unknown one.
  std::span<const Accelerator *const> cards() const { return cards_; }
  int64_t left_out() const { return left_out_; }

 private:
  struct Member;
  struct Lists {
    std::vector<int64_t> ids, machine_ranks;
    std::vector<RankMemory> memory;
  };

  void add_pool(const Topology &topology, std::span<const Member> devices);
  void add_pools_by_kind(const Topology &topology, std::vector<Member> devices);
  void add_nested_pools(const Topology &topology, std::vector<Member> devices);

  std::vector<Lists> lists_;
  std::vector<DevicePool> pools_;
  std::vector<const Accelerator *> cards_;
  int64_t left_out_ = 0;
};

// Of each run of these devices that lie in one machine: its instance, or null when it is not known to be one.
std::vector<const Instance *> instances_holding(const Topology &topology, std::span<const int64_t> devices);

// The slowest network among them, in bytes a second for one machine. Empty when any is unknown.
std::optional<double> network_rate(std::span<const Instance *const> instances);

}  // namespace accelplan
