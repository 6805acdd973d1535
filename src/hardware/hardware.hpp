#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "hardware/pools.hpp"
#include "options/options.hpp"

// The devices that a plan may use.
namespace accelplan {

inline constexpr int64_t kMostAutomaticNodes = 128;

struct Hardware {
  std::shared_ptr<const Topology> topology;     // with --nodes N and --device-memory applied
  std::unique_ptr<const DevicePools> narrowed;  // what the pools borrow from, unless that is the topology's own
  std::vector<DevicePool> pools;                // the most inclusive first; never empty
  bool none_free = false;                       // then the one pool is a stand-in, to show a ledger for
  std::vector<std::string> warnings;
};

// The free devices that the options "machines", "devices" and "env" leave, by ascending id.
std::vector<int64_t> selected_devices(const Topology &topology, const Options &options);

// Applies the options of scope "hardware". `free` replaces the topology's own account of what is free. Cards that fail
// `can_run` are left out, unless there is no other kind. The result, and what is placed on it, borrow `given`.
Hardware gather_hardware(const Topology &given, const std::vector<FreeDevice> *free, const Options &options,
                         const std::function<bool(const Accelerator *)> &can_run);

// Where a mesh's ranks run.
struct RankPlacement {
  std::shared_ptr<const Topology> topology;
  std::vector<int64_t> devices;  // one for each rank; empty when the mesh cannot be placed
};

// `axes` are the mesh's sizes, from the one that varies fastest. With `sample_period`, machines that are alike give
// only the first ranks, as sample_mesh() does.
RankPlacement place_ranks(const Hardware &hardware, const DevicePool &pool, std::span<const int64_t> axes,
                          int64_t machines, std::optional<int64_t> sample_period = std::nullopt);

// Steps through every count to 64, then 32 to each doubling, then `most`: a large cluster costs a search little more
// than a small one.
int64_t next_multiple(int64_t multiple, int64_t most);

}  // namespace accelplan
