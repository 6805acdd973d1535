#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "engine/workload.hpp"
#include "place/availability.hpp"

// The devices that a plan may use.
namespace accelplan {

inline constexpr int64_t kMostAutomaticNodes = 128;

// What one worker has: a device, a MIG slice, or one core's share of a chip.
struct RankMemory {
  const Accelerator *accelerator = nullptr;
  int64_t total_bytes = 0, used_bytes = 0;
  int64_t driver_bytes = 0;  // the total that engines choose their defaults by
  bool is_estimate = false;
  double card_share = 1;  // of the card's bandwidth and compute

  int64_t free_bytes() const { return total_bytes - used_bytes; }
  bool operator==(const RankMemory &) const = default;
};

// Devices that can serve in one mesh: of one vendor, and none with less free memory than `weakest`.
struct DevicePool {
  std::vector<int64_t> ids;        // ascending
  std::vector<RankMemory> memory;  // for each id; empty when all are like `weakest`
  RankMemory weakest, strongest;
  std::vector<int64_t> machine_ranks;  // how many ranks each machine can hold, most first
  int64_t copies = 1;                  // of its one machine that may be added, under --nodes auto
  int64_t machine_stride = 1;          // between the ids of those copies
  int64_t workers = 1;                 // ranks on each device
  std::optional<int32_t> slice;        // set for a MIG slice, which is a pool by itself
  bool is_linked = false;              // by NVLink

  int64_t rank_count() const;
  // The fewest machines that hold an equal number of these ranks each; 0 when none do.
  int64_t machines_for(int64_t ranks) const;
  const RankMemory &memory_of(int64_t id) const;
};

struct Hardware {
  std::shared_ptr<const Topology> topology;  // with --nodes N and --device-memory applied
  std::vector<DevicePool> pools;             // the most inclusive first; never empty
  bool none_free = false;                    // then the one pool is a stand-in, to show a ledger for
  std::vector<std::string> warnings;
};

// Applies the options of scope "hardware". `free` replaces the topology's own account of what is free. Cards that fail
// `can_run` are left out, unless there is no other kind.
Hardware gather_hardware(std::shared_ptr<const Topology> topology, const std::vector<FreeDevice> *free,
                         const Options &options, const std::function<bool(const Accelerator *)> &can_run);

// Where a mesh's ranks run.
struct RankPlacement {
  std::shared_ptr<const Topology> topology;
  std::vector<int64_t> devices;  // one for each rank; empty when the mesh cannot be placed
};

// `axes` are the mesh's sizes, from the one that varies fastest.
RankPlacement place_ranks(const Hardware &hardware, const DevicePool &pool, std::span<const int64_t> axes,
                          int64_t machines);

// Of each run of these devices that lie in one machine: its instance, or null when it is not known to be one.
std::vector<const Instance *> instances_holding(const Topology &topology, std::span<const int64_t> devices);

// Steps through every count to 64, then 32 to each doubling, then `most`: a large cluster costs a search little more
// than a small one.
int64_t next_multiple(int64_t multiple, int64_t most);

}  // namespace accelplan
