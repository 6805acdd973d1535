#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.hpp"
#include "catalog/catalog.hpp"
#include "topology/layout.hpp"

namespace accelplan {

// A pod or a ResourceClaim.
struct Tenant {
  std::vector<std::string> names;  // that a cluster's claim for it may have
  bool goes_by(std::string_view name) const { return std::find(names.begin(), names.end(), name) != names.end(); }
  bool operator==(const Tenant &) const = default;
};

// Who has a device that is allocated, as far as the scheduler says.
struct Tenancy {
  std::vector<Tenant> tenants;
  bool is_guess = false;  // the scheduler counts devices, so they may really have another of the machine's
  bool operator==(const Tenancy &) const = default;
};

struct Machine {
  std::string name;
  int32_t layout = 0;
  std::vector<std::string> path;             // network domains, outermost first
  const Instance *instance = nullptr;        // when the machine is known to be one
  bool schedulable = true;                   // false when cordoned, drained or down
  std::vector<std::string> partitions;       // Slurm's, the preferred first
  std::optional<int64_t> host_memory_bytes;  // where a source says; the instance may know too
  // Each is empty, or has an entry for every device.
  std::vector<std::optional<int32_t>> indices;  // the driver's numbers, when the source leaves devices out
  std::vector<std::string> uuids;
  std::vector<std::optional<int64_t>> used_bytes;
  std::vector<bool> allocated;  // given to another job by the scheduler
  std::vector<Tenancy> tenancies;
  std::vector<std::vector<std::string>> slice_uuids;
  std::vector<std::vector<std::optional<int64_t>>> slice_used_bytes;

  std::optional<int64_t> known_host_bytes() const {
    return host_memory_bytes || instance == nullptr ? host_memory_bytes : instance->host_memory_bytes;
  }
};

// A device, or one MIG slice of it.
struct DevicePart {
  int64_t device = 0;
  std::optional<int32_t> slice;
};

[[noreturn]] void fail_no_device(int64_t id, int64_t device_count);
inline void check_device_id(int64_t id, int64_t device_count) {
  if (id < 0 || id >= device_count) fail_no_device(id, device_count);
}

class DevicePools;
class Mesh;
class NetworkTree;

// A few layouts and many machines. Device ids count through the machines in order. Immutable.
class Topology {
 public:
  // An instance, several, or cards in one machine: "4xp5.48xlarge", "H100:8", "RTX_4090+RTX_3090"; or "cpu".
  static std::shared_ptr<const Topology> from_name(std::shared_ptr<const Catalog> catalog, std::string_view name);

  // Refuses more devices than the limit, and meshes that have no name or other devices. Sources go through
  // build_topology().
  Topology(std::shared_ptr<const Catalog> catalog, std::vector<std::shared_ptr<const Layout>> layouts,
           std::vector<Machine> machines, std::vector<std::string> warnings,
           std::vector<std::shared_ptr<const Mesh>> meshes = {});

  const std::shared_ptr<const Catalog> &catalog() const { return catalog_; }
  std::span<const std::shared_ptr<const Layout>> layouts() const { return layouts_; }
  std::span<const Machine> machines() const { return machines_; }
  const Layout &layout_of(int64_t machine) const { return *layouts_[machines_[machine].layout]; }

  int64_t device_count() const { return first_devices_.back(); }
  // Takes the number of machines too, so that first_device(machine + 1) ends a machine's ids.
  int64_t first_device(int64_t machine) const { return first_devices_[machine]; }
  int64_t machine_of(int64_t device) const { return machines_.size() == 1 ? 0 : search_machine(device); }
  const Device &device(int64_t id) const;
  // Throws unless `id` is a device's.
  void check_device(int64_t id) const { check_device_id(id, device_count()); }

  // The driver's number for it in its machine. Where that is unknown, its position there.
  int64_t driver_index(int64_t device) const;
  // Empty when unknown.
  const std::string &uuid(int64_t device) const;
  std::optional<int64_t> used_bytes(int64_t device) const;
  std::optional<int64_t> slice_used_bytes(int64_t device, int32_t slice) const;
  // By a card's UUID or a MIG slice's. Throws when several have it. Allocates nothing.
  std::optional<DevicePart> find_uuid(std::string_view uuid) const;
  // As find_uuid(), but throws when there is none.
  DevicePart with_uuid(std::string_view uuid) const;
  // Between machines it is of type `net`, with the lesser of their instances' whole network rates.
  Link link(int64_t a, int64_t b) const;

  // The sets of machines that one job may span, the largest first. None when it may span them all.
  std::span<const std::vector<int32_t>> partition_groups() const { return partition_groups_; }

  std::span<const std::string> warnings() const { return warnings_; }

  // By name. Of two that were given with one name, the later is kept.
  std::span<const std::shared_ptr<const Mesh>> meshes() const { return meshes_; }
  std::shared_ptr<const Topology> with_mesh(std::shared_ptr<const Mesh> mesh) const;

  // This one-machine topology, `count` times over, sharing its layout.
  std::shared_ptr<const Topology> repeated(int64_t count) const;
  std::shared_ptr<const Topology> with_device_memory(int64_t usable_bytes) const;

  // Filled by place/network_tree.hpp.
  const BuiltOnce<NetworkTree> &network() const { return network_; }
  // Filled by hardware/pools.hpp.
  const BuiltOnce<DevicePools> &pools() const { return pools_; }

 private:
  struct UuidEntry {
    std::string_view uuid;  // in machines_
    DevicePart part;
  };

  int64_t search_machine(int64_t device) const;
  void index_uuids();
  void index_meshes();

  std::shared_ptr<const Catalog> catalog_;
  std::vector<std::shared_ptr<const Layout>> layouts_;
  std::vector<Machine> machines_;
  std::vector<std::string> warnings_;
  std::vector<std::shared_ptr<const Mesh>> meshes_;
  std::vector<int64_t> first_devices_;
  std::vector<UuidEntry> by_uuid_;
  std::vector<std::vector<int32_t>> partition_groups_;
  BuiltOnce<NetworkTree> network_;
  BuiltOnce<DevicePools> pools_;
};

// The name of a machine that its source does not name.
std::string default_machine_name(int64_t index);

// Throw when a count is past its limit.
void check_machine_size(int64_t devices, Location where = {});
void check_topology_size(int64_t machines, int64_t devices, Location where = {});

}  // namespace accelplan
