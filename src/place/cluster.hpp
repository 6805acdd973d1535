#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "place/availability.hpp"
#include "place/holdings.hpp"
#include "place/placement.hpp"

namespace accelplan {

class FreeMap;

// A device as the saved form names it, which outlives a change of topology.
struct SavedDevice {
  std::string machine;
  int64_t index = 0;
  std::string uuid;
};

// What changes about a topology: named claims, and each device's health. Every call is atomic, and safe across threads.
class Cluster {
 public:
  explicit Cluster(std::shared_ptr<const Topology> topology);
  Cluster(const Cluster &other);
  Cluster &operator=(const Cluster &) = delete;
  ~Cluster();

  const std::shared_ptr<const Topology> &topology() const { return topology_; }

  // By ascending id: the healthy, available devices that nobody holds or, when `shared`, that nobody holds whole.
  // Claimed bytes count as used. A card in MIG mode appears with its emptiest slice.
  std::vector<FreeDevice> free_devices(bool shared) const;
  // 0 for a device that cannot be shared; nothing when its memory is unknown.
  std::optional<int64_t> free_bytes(int64_t device) const;

  // Takes all of `holds`, or returns false and takes none. Throws when the name is in use.
  // `rooms`, if given, has for each hold the bytes that must still be free there.
  bool claim(std::string_view name, std::span<const Hold> holds, std::span<const int64_t> rooms = {});

  // As place_among(), over the devices that are wholly free or, when `shared`, have the request's bytes free.
  Placement place(const PlaceRequest &request, bool shared, std::span<int64_t> ring) const;
  // Places and claims in one step.
  bool claim_best(std::string_view name, const PlaceRequest &request, bool shared);

  // False when there is no such claim.
  bool release(std::string_view name);
  // In the order claimed. Throws when there is no such claim.
  std::vector<Hold> holds_of(std::string_view name) const;

  // An unhealthy device keeps its claims, and gets no more.
  void set_healthy(int64_t device, bool healthy);

  std::string to_json() const;
  // Devices are found by UUID, or else by machine name and index. Those that the topology lacks are kept aside, and
  // are saved again.
  static std::unique_ptr<Cluster> from_json(std::shared_ptr<const Topology> topology, std::string_view bytes,
                                            std::string_view source);

 private:
  struct AbsentHold {
    SavedDevice device;
    Hold hold;
  };
  struct Claim {
    std::vector<Hold> holds;
    std::vector<AbsentHold> absent;
  };
  struct CachedMap {
    Demand demand;
    int64_t per_machine = 0;
    std::unique_ptr<FreeMap> map;
  };

  // These expect the lock to be held.
  void check_new_name(std::string_view name) const;
  bool add_claim(std::string_view name, std::vector<Hold> holds);
  FreeMap &map_for(const Demand &demand, int64_t per_machine) const;
  void refresh_maps(std::span<const Hold> changed);

  const std::shared_ptr<const Topology> topology_;
  mutable std::mutex mutex_;
  Holdings holdings_;
  std::map<std::string, Claim, std::less<>> claims_;
  std::vector<SavedDevice> absent_unhealthy_;
  mutable std::vector<CachedMap> maps_;  // for the kinds of job last asked about, the latest first
};

}  // namespace accelplan
