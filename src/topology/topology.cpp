#include "topology/topology.hpp"

#include <algorithm>

#include "base/limits.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "mesh/mesh.hpp"
#include "topology/budget.hpp"
#include "topology/partitions.hpp"

namespace accelplan {
namespace {

const std::string kUnknownUuid;

}  // namespace

std::string default_machine_name(int64_t index) { return "node" + std::to_string(index); }

void check_machine_size(int64_t devices, Location where) {
  if (devices <= limits::kDevicesPerMachine) return;
  fail_at(where, Status::limit, "too_many_devices", "a machine may have at most {} devices, not {}",
          format_count(limits::kDevicesPerMachine), format_count(devices));
}

void check_topology_size(int64_t machines, int64_t devices, Location where) {
  if (machines <= limits::kDevices && devices <= limits::kDevices) return;
  fail_at(where, Status::limit, "too_many_devices", "a topology may have at most {} devices, and as many machines",
          format_count(limits::kDevices));
}

Topology::Topology(std::shared_ptr<const Catalog> catalog, std::vector<std::shared_ptr<const Layout>> layouts,
                   std::vector<Machine> machines, std::vector<std::string> warnings,
                   std::vector<std::shared_ptr<const Mesh>> meshes)
    : catalog_(std::move(catalog)),
      layouts_(std::move(layouts)),
      machines_(std::move(machines)),
      warnings_(std::move(warnings)),
      meshes_(std::move(meshes)) {
  first_devices_.reserve(machines_.size() + 1);
  first_devices_.push_back(0);
  for (const Machine &machine : machines_) {
    first_devices_.push_back(first_devices_.back() + std::ssize(layouts_[machine.layout]->devices()));
  }
  check_topology_size(std::ssize(machines_), device_count());
  index_uuids();
  index_meshes();
  partition_groups_ = group_by_partition(machines_);
}

void Topology::index_meshes() {
  std::ranges::reverse(meshes_);
  std::ranges::stable_sort(meshes_, {}, &Mesh::name);
  meshes_.erase(std::ranges::unique(meshes_, {}, &Mesh::name).begin(), meshes_.end());
  for (const auto &mesh : meshes_) {
    if (mesh->name().empty()) fail(Status::invalid_argument, "unnamed_mesh", "a mesh in a topology needs a name");
    mesh->check_ids_below(device_count());
  }
}

std::shared_ptr<const Topology> Topology::with_mesh(std::shared_ptr<const Mesh> mesh) const {
  auto meshes = meshes_;
  meshes.push_back(std::move(mesh));
  return std::make_shared<const Topology>(catalog_, layouts_, machines_, warnings_, std::move(meshes));
}

void Topology::index_uuids() {
  for (int64_t index = 0; index < std::ssize(machines_); ++index) {
    const Machine &machine = machines_[index];
    const auto add = [&](const std::string &uuid, int64_t local, std::optional<int32_t> slice) {
      if (!uuid.empty()) by_uuid_.push_back({uuid, {first_devices_[index] + local, slice}});
    };
    for (int64_t local = 0; local < std::ssize(machine.uuids); ++local) add(machine.uuids[local], local, {});
    for (int64_t local = 0; local < std::ssize(machine.slice_uuids); ++local) {
      int32_t slice = 0;
      for (const std::string &uuid : machine.slice_uuids[local]) add(uuid, local, slice++);
    }
  }
  std::ranges::stable_sort(by_uuid_, {}, &UuidEntry::uuid);
}

int64_t Topology::search_machine(int64_t device) const {
  // Machines are mostly of one size, which makes this guess right.
  const int64_t guess = device * std::ssize(machines_) / device_count();
  if (first_devices_[guess] <= device && device < first_devices_[guess + 1]) return guess;
  return std::ranges::upper_bound(first_devices_, device) - first_devices_.begin() - 1;
}

const Device &Topology::device(int64_t id) const {
  const int64_t machine = machine_of(id);
  return layout_of(machine).devices()[id - first_devices_[machine]];
}

void fail_no_device(int64_t id, int64_t device_count) {
  if (device_count == 0) fail(Status::not_found, "no_such_device", "there is no device {}: there are none", id);
  fail(Status::not_found, "no_such_device", "there is no device {}: ids run from 0 to {}", id, device_count - 1);
}

int64_t Topology::driver_index(int64_t device) const {
  const int64_t machine = machine_of(device), position = device - first_devices_[machine];
  const auto &indices = machines_[machine].indices;
  return indices.empty() ? position : indices[position].value_or(position);
}

const std::string &Topology::uuid(int64_t device) const {
  const int64_t machine = machine_of(device);
  const auto &uuids = machines_[machine].uuids;
  return uuids.empty() ? kUnknownUuid : uuids[device - first_devices_[machine]];
}

std::optional<int64_t> Topology::used_bytes(int64_t device) const {
  const int64_t machine = machine_of(device);
  const auto &used = machines_[machine].used_bytes;
  return used.empty() ? std::nullopt : used[device - first_devices_[machine]];
}

std::optional<int64_t> Topology::slice_used_bytes(int64_t device, int32_t slice) const {
  const int64_t machine = machine_of(device);
  const auto &used = machines_[machine].slice_used_bytes;
  if (used.empty()) return std::nullopt;
  const auto &of_card = used[device - first_devices_[machine]];
  return of_card.empty() ? std::nullopt : of_card[slice];
}

std::optional<DevicePart> Topology::find_uuid(std::string_view uuid) const {
  const auto found = std::ranges::equal_range(by_uuid_, uuid, {}, &UuidEntry::uuid);
  if (found.size() > 1) {
    fail(Status::invalid_argument, "ambiguous_uuid", "devices {} and {} both have the UUID {}", found[0].part.device,
         found[1].part.device, quote(uuid));
  }
  return found.empty() ? std::nullopt : std::optional(found.front().part);
}

DevicePart Topology::with_uuid(std::string_view uuid) const {
  if (const auto part = find_uuid(uuid)) return *part;
  fail(Status::not_found, "no_such_device", "no device has the UUID {}{}", quote(uuid),
       by_uuid_.empty() ? "; this topology records none" : "");
}

Link Topology::link(int64_t a, int64_t b) const {
  if (a == b) return {LinkType::loc};
  const int64_t machine = machine_of(a), other = machine_of(b), first = first_devices_[machine];
  if (machine == other) return layout_of(machine).link(a - first, b - first);
  const auto network_speed = [&](int64_t index) {
    const Instance *instance = machines_[index].instance;
    return instance != nullptr ? std::max(instance->network_bytes_per_s, instance->rdma_bytes_per_s).value_or(0) : 0;
  };
  return {.type = LinkType::net, .bytes_per_s = std::min(network_speed(machine), network_speed(other))};
}

std::shared_ptr<const Topology> Topology::repeated(int64_t count) const {
  if (count < 1) fail(Status::invalid_argument, "bad_count", "the number of machines must be 1 or more, not {}", count);
  if (machines_.size() != 1) {
    fail(Status::invalid_argument, "several_machines", "only one machine can be repeated, and this hardware has {}",
         machines_.size());
  }
  check_topology_size(count, std::min(count, limits::kDevices) * device_count());
  ExpansionBudget().spend_copies({.path = machines_.front().path, .partitions = machines_.front().partitions}, count,
                                 {});
  std::vector<Machine> machines = machines_;
  if (count > 1) {
    // The copies are other machines, so they share nothing that identifies this one.
    Machine copy = std::move(machines.front());
    copy.uuids.clear();
    copy.slice_uuids.clear();
    copy.tenancies.clear();
    machines.assign(count, copy);
    for (int64_t index = 0; index < count; ++index) machines[index].name = default_machine_name(index);
  }
  return std::make_shared<const Topology>(catalog_, layouts_, std::move(machines), warnings_, meshes_);
}

std::shared_ptr<const Topology> Topology::with_device_memory(int64_t usable_bytes) const {
  if (usable_bytes < 1) fail(Status::invalid_argument, "bad_size", "a device's memory must be more than 0 bytes");
  std::vector<std::shared_ptr<const Layout>> layouts;
  for (const auto &layout : layouts_) {
    std::vector<Device> devices(layout->devices().begin(), layout->devices().end());
    for (Device &device : devices) {
      if (device.memory_bytes && *device.memory_bytes < usable_bytes) device.memory_bytes = usable_bytes;
      device.usable_bytes = usable_bytes;
      device.usable_is_estimate = false;
      for (Slice &slice : device.slices) slice.usable_bytes = usable_bytes;
    }
    layouts.push_back(std::make_shared<const Layout>(std::move(devices),
                                                     std::vector(layout->links().begin(), layout->links().end()),
                                                     std::vector(layout->nics().begin(), layout->nics().end())));
  }
  return std::make_shared<const Topology>(catalog_, std::move(layouts), machines_, warnings_, meshes_);
}

}  // namespace accelplan
