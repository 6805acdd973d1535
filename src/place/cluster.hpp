#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "place/availability.hpp"
#include "place/holdings.hpp"
#include "place/placement.hpp"

namespace accelplan {

class FreeMap;

// What a cluster has free at one moment.
struct ClusterOffer {
  std::shared_ptr<const Topology> topology;  // for its hardware alone
  std::vector<FreeDevice> free;
};

// A hold that a plan wants, with the bytes that must still be free there.
struct PlannedHold {
  Hold hold;
  int64_t room = 0;
};

// Machines that come and go, named claims on their devices, and each device's health. Every call is atomic, and safe
// across threads. When memory runs out in a change of machines, those that it touched may take no work until it is
// made again.
class Cluster {
 public:
  explicit Cluster(std::shared_ptr<const Topology> topology);
  Cluster(const Cluster &other);
  Cluster &operator=(const Cluster &) = delete;
  ~Cluster();

  int64_t device_count() const;
  // By ascending id: the healthy, available devices that nobody holds or, when `shared`, that nobody holds whole.
  // Claimed bytes count as used. A card in MIG mode appears with its emptiest slice.
  std::vector<FreeDevice> free_devices(bool shared) const;
  ClusterOffer offer(bool shared) const;
  // 0 for a device that cannot be shared; nothing when its memory is unknown.
  std::optional<int64_t> free_bytes(int64_t device) const;

  // Takes all of `holds`, or returns false and takes none. Throws when the name is in use.
  bool claim(std::string_view name, std::span<const Hold> holds);
  // Likewise for devices of another topology, whose machines are found by name. Nothing when the cluster has no such
  // machine, or has one with other hardware.
  std::optional<bool> claim_on(std::string_view name, const Topology &topology, std::span<const PlannedHold> planned);
  // Takes what `choose` picks from what is free, with no other change between. It gives nothing to take nothing.
  using Chooser = std::function<std::optional<std::vector<Hold>>(ClusterOffer)>;
  bool claim_chosen(std::string_view name, bool shared, const Chooser &choose);

  // As place_among(), over the devices that are wholly free or, when `shared`, have the request's bytes free.
  Placement place(const PlaceRequest &request, bool shared, std::span<int64_t> ring) const;
  // Places and claims in one step.
  bool claim_best(std::string_view name, const PlaceRequest &request, bool shared);

  // False when there is no such claim.
  bool release(std::string_view name);
  // In the order claimed, less those that are absent. Throws when there is no such claim.
  std::vector<Hold> holds_of(std::string_view name) const;

  // An unhealthy device keeps its claims, and gets no more.
  void set_healthy(int64_t device, bool healthy);

  // Adds each machine, or replaces the one of its name. `name`, unless empty, renames the topology's only machine.
  void update_machines(const std::shared_ptr<const Topology> &topology, std::string_view name = {});
  // Its claims stay, and hold their devices again if those come back. False when there is no such machine.
  bool remove_machine(std::string_view name);
  void set_cordoned(std::string_view name, bool cordoned);

  // The machines as they were last described, with the cluster's device ids.
  std::shared_ptr<const Topology> topology() const;
  // One machine, on which all that the cluster knows to be taken shows as allocated or in use.
  std::shared_ptr<const Topology> machine_topology(std::string_view name, bool shared) const;
  // For each name, a number that is the same for machines on which every job gets the same verdict; -1 for no machine.
  std::vector<int64_t> machine_kinds(std::span<const std::string_view> names) const;

  std::string to_json() const;
  // Devices that the topology lacks are kept aside as absent.
  static std::unique_ptr<Cluster> from_json(std::shared_ptr<const Topology> topology, std::string_view bytes,
                                            std::string_view source);

 private:
  struct ClaimedHold {
    Hold hold;
    std::shared_ptr<const SavedDevice> absent;  // set while the cluster lacks the device
  };
  using Claims = std::map<std::string, std::vector<ClaimedHold>, std::less<>>;
  using Claim = Claims::value_type;
  struct SlotState {
    std::vector<Claim *> claims;  // that hold something there
    mutable std::optional<int64_t> kind;
  };
  struct CachedMap {
    Demand demand;
    int64_t per_machine = 0;
    std::shared_ptr<const Topology> topology;
    std::unique_ptr<FreeMap> map;
  };
  class Reconciler;

  // These expect the lock to be held.
  Cluster(const Cluster &other, const std::scoped_lock<std::mutex> &lock);
  std::vector<FreeDevice> list_free(bool shared) const;
  void check_new_name(std::string_view name) const;
  bool add_claim(std::string_view name, std::span<const Hold> holds);
  void drop_claim(Claims::iterator claim) noexcept;
  void take(Claim &claim, const Hold &hold);
  FreeMap &map_for(const Demand &demand, int64_t per_machine) const;

  int64_t slot_named(std::string_view name) const;
  bool takes_work(int64_t slot) const;
  void vacate(int64_t slot);
  // Holds again what has come back, and adds the slots of that to `changed`.
  void find_absent(std::vector<int64_t> &changed);
  // Brings over each claim whose pod has turned up on this machine instead.
  void follow_tenants(int64_t slot);
  // Decides which devices of a machine are open to new claims, after any change to it.
  void settle(int64_t slot) noexcept;
  void settle(std::span<const ClaimedHold> holds) noexcept;
  void reconcile_tenants(int64_t slot);

  mutable std::mutex mutex_;
  Fleet fleet_;
  Holdings holdings_;
  Claims claims_;
  std::vector<SlotState> slots_;
  std::set<std::string, std::less<>> claims_with_absent_, cordoned_;
  std::vector<SavedDevice> absent_unhealthy_;
  mutable std::vector<CachedMap> maps_;  // for the kinds of job last asked about, the latest first
};

}  // namespace accelplan
