#include "place/fleet.hpp"

#include <algorithm>
#include <set>
#include <utility>

namespace accelplan {
namespace {

// Room for `more`, grown as push_back would, so that adding them cannot fail.
template <typename Item>
void make_room(std::vector<Item> &items, size_t more) {
  if (items.size() + more > items.capacity()) items.reserve(std::max(items.size() + more, 2 * items.size()));
}

template <typename Visit>
void for_each_tenant_name(const Machine &machine, const Visit &visit) {
  for (const Tenancy &tenancy : machine.tenancies) {
    for (const Tenant &tenant : tenancy.tenants) std::ranges::for_each(tenant.names, visit);
  }
}

}  // namespace

bool Fleet::Member::has_hardware_of(const Member &other) const {
  const auto facts = [](const Machine &machine) {
    return std::tie(machine.path, machine.instance, machine.partitions, machine.host_memory_bytes, machine.indices,
                    machine.uuids, machine.slice_uuids);
  };
  return layout().fingerprint() == other.layout().fingerprint() && facts(machine()) == facts(other.machine());
}

Fleet::Fleet(std::shared_ptr<const Topology> topology) : topology_(std::move(topology)) {
  members_.reserve(topology_->machines().size());
  by_name_.reserve(topology_->machines().size());
  for (const Machine &machine : topology_->machines()) add({topology_, slot_count(), machine.name});
  has_new_hardware_ = false;
}

std::optional<int64_t> Fleet::find_slot(std::string_view name) const {
  const auto found = by_name_.find(name);
  return found != by_name_.end() ? std::optional(found->second) : std::nullopt;
}

bool Fleet::has_tenant(std::string_view name) const {
  const auto found = tenants_.find(name);
  return found != tenants_.end() && found->second > 0;
}

SavedDevice Fleet::saved_device(int64_t id) const {
  const Member &member = member_of(id);
  return {member.name, id - member.first_device, member.uuid(id)};
}

std::optional<int64_t> Fleet::find_device(const SavedDevice &saved) const {
  std::optional<int64_t> in_place;
  if (const auto slot = find_slot(saved.machine); slot && saved.index < std::ssize(member(*slot).devices())) {
    in_place = member(*slot).first_device + saved.index;
  }
  if (saved.uuid.empty() || (in_place && member_of(*in_place).uuid(*in_place) == saved.uuid)) return in_place;
  if (by_uuid_.count(saved.uuid) == 1) return by_uuid_.find(saved.uuid)->second;
  return in_place && member_of(*in_place).uuid(*in_place).empty() ? in_place : std::nullopt;
}

// The entries are made first, so that a failure changes no count.
void Fleet::list_tenants(const Member &member) {
  for_each_tenant_name(member.machine(), [&](const std::string &name) { tenants_.try_emplace(name); });
  for_each_tenant_name(member.machine(), [&](const std::string &name) { ++tenants_.find(name)->second; });
}

void Fleet::unlist_tenants(const Member &member) noexcept {
  for_each_tenant_name(member.machine(), [&](const std::string &name) {
    if (const auto found = tenants_.find(name); --found->second == 0) tenants_.erase(found);
  });
}

void Fleet::index(const Member &member, int64_t slot) {
  try {
    by_name_.emplace(member.name, slot);
    for (int64_t id = member.first_device; const std::string &uuid : member.machine().uuids) {
      if (!uuid.empty()) by_uuid_.emplace(uuid, id);
      ++id;
    }
    list_tenants(member);
  } catch (...) {
    unindex(member);
    throw;
  }
}

void Fleet::unindex(const Member &member) noexcept {
  by_name_.erase(member.name);
  for (int64_t id = member.first_device; const std::string &uuid : member.machine().uuids) {
    const auto [first, end] = by_uuid_.equal_range(uuid);
    const auto own = std::find_if(first, end, [&](const auto &entry) { return entry.second == id; });
    if (own != end) by_uuid_.erase(own);
    ++id;
  }
}

int64_t Fleet::add(Member member) {
  const size_t size = member.layout().devices().size();
  const auto vacant = vacant_.find(static_cast<int64_t>(size));
  const bool is_new = vacant == vacant_.end() || vacant->second.empty();
  const int64_t slot = is_new ? slot_count() : vacant->second.back();
  member.first_device = is_new ? device_count() : members_[slot].first_device;
  if (is_new) {
    check_topology_size(slot + 1, device_count() + static_cast<int64_t>(size));
    make_room(members_, 1);
    make_room(slots_of_devices_, size);
  }
  index(member, slot);
  if (is_new) {
    members_.emplace_back();
    slots_of_devices_.resize(slots_of_devices_.size() + size, static_cast<int32_t>(slot));
  } else {
    vacant->second.pop_back();
  }
  members_[slot] = std::move(member);
  has_new_hardware_ = true;
  return slot;
}

void Fleet::vacate(int64_t slot) {
  Member &member = members_[slot];
  vacant_[std::ssize(member.devices())].push_back(slot);
  unindex(member);
  unlist_tenants(member);
  member.name.clear();
  has_new_hardware_ = true;
}

void Fleet::restate(int64_t slot, const Member &member) {
  list_tenants(member);
  unlist_tenants(members_[slot]);
  members_[slot].source = member.source;
  members_[slot].index = member.index;
  has_new_state_ = true;
}

const std::shared_ptr<const Topology> &Fleet::topology() const {
  if (!has_new_hardware_ && !has_new_state_) return topology_;
  std::vector<std::shared_ptr<const Layout>> layouts;
  std::unordered_map<uint64_t, int32_t> layout_numbers;
  std::set<std::string_view> warnings;
  std::vector<Machine> machines;
  machines.reserve(members_.size());
  const Topology *last_source = nullptr;
  for (const Member &member : members_) {
    const auto [number, is_new] = layout_numbers.try_emplace(member.layout().fingerprint(), layouts.size());
    if (is_new) layouts.push_back(member.source->layouts()[member.machine().layout]);
    Machine &machine = machines.emplace_back(member.name.empty() ? Machine{.schedulable = false} : member.machine());
    machine.name = member.name.empty() ? format("(vacant {})", machines.size() - 1) : member.name;
    machine.layout = number->second;
    if (member.name.empty()) {
      machine.partitions = member.machine().partitions;
    } else if (std::exchange(last_source, member.source.get()) != member.source.get()) {
      warnings.insert(member.source->warnings().begin(), member.source->warnings().end());
    }
  }
  const auto meshes = topology_->meshes();
  topology_ = std::make_shared<const Topology>(catalog(), std::move(layouts), std::move(machines),
                                               std::vector<std::string>(warnings.begin(), warnings.end()),
                                               std::vector(meshes.begin(), meshes.end()));
  has_new_hardware_ = has_new_state_ = false;
  return topology_;
}

}  // namespace accelplan
