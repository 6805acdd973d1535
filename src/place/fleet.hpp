#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <ranges>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "topology/topology.hpp"

namespace accelplan {

// A device as the saved form names it, which outlives a change of topology.
struct SavedDevice {
  std::string machine;
  int64_t index = 0;
  std::string uuid;
};

// The machines that a cluster has now. Each has a slot, and with it a run of device ids that no other machine's coming
// or going moves. A machine that leaves vacates its slot for the next one with as many devices.
class Fleet {
 public:
  // A machine, in the topology that last described it.
  struct Member {
    std::shared_ptr<const Topology> source;
    int64_t index = 0;
    std::string name;  // empty in a vacant slot
    int64_t first_device = 0;

    const Machine &machine() const { return source->machines()[index]; }
    const Layout &layout() const { return source->layout_of(index); }
    auto devices() const { return std::views::iota(first_device, first_device + std::ssize(layout().devices())); }
    int64_t source_id(int64_t device) const { return source->first_device(index) + device - first_device; }
    const std::string &uuid(int64_t device) const { return source->uuid(source_id(device)); }
    // Whether only what is free or in use differs.
    bool has_hardware_of(const Member &other) const;
  };

  explicit Fleet(std::shared_ptr<const Topology> topology);

  const std::shared_ptr<const Catalog> &catalog() const { return topology_->catalog(); }
  int64_t slot_count() const { return std::ssize(members_); }
  const Member &member(int64_t slot) const { return members_[slot]; }
  std::optional<int64_t> find_slot(std::string_view name) const;
  // Whether some machine lists a pod or a ResourceClaim that goes by this name.
  bool has_tenant(std::string_view name) const;

  int64_t device_count() const { return std::ssize(slots_of_devices_); }
  void check_device(int64_t id) const { check_device_id(id, device_count()); }
  int64_t slot_of(int64_t device) const { return slots_of_devices_[device]; }
  const Member &member_of(int64_t device) const { return members_[slot_of(device)]; }
  const Device &device(int64_t id) const { return member_of(id).layout().devices()[id - member_of(id).first_device]; }

  SavedDevice saved_device(int64_t id) const;
  // By UUID, or else by machine and index. A card with another UUID in that place is a replacement.
  std::optional<int64_t> find_device(const SavedDevice &saved) const;

  // Gives its slot. No other member may have its name.
  int64_t add(Member member);
  void vacate(int64_t slot);
  // For a description of the same hardware.
  void restate(int64_t slot, const Member &member);

  // With the same device ids: a vacant slot is a machine that takes no work. After a change it is built again.
  const std::shared_ptr<const Topology> &topology() const;
  // The same, but what it shows as free or in use may be out of date.
  const std::shared_ptr<const Topology> &hardware() const { return has_new_hardware_ ? topology() : topology_; }

 private:
  struct NameHash : std::hash<std::string_view> {
    using is_transparent = void;
  };

  void list_tenants(const Member &member);
  void unlist_tenants(const Member &member) noexcept;
  void index(const Member &member, int64_t slot);
  void unindex(const Member &member) noexcept;

  std::vector<Member> members_;
  std::vector<int32_t> slots_of_devices_;
  std::unordered_map<std::string, int64_t, NameHash, std::equal_to<>> by_name_;
  std::unordered_multimap<std::string, int64_t> by_uuid_;
  std::unordered_map<std::string, int64_t, NameHash, std::equal_to<>> tenants_;  // how often each name is listed
  std::map<int64_t, std::vector<int64_t>> vacant_;                               // by their number of devices
  mutable std::shared_ptr<const Topology> topology_;
  mutable bool has_new_hardware_ = false, has_new_state_ = false;
};

}  // namespace accelplan
