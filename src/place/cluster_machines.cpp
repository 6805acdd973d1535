// A cluster's machines, as they come, change and go.
#include <algorithm>
#include <utility>

#include "base/fingerprint.hpp"
#include "base/text.hpp"
#include "place/cluster.hpp"
#include "place/free_map.hpp"

namespace accelplan {
namespace {

void check_machine_name(std::string_view name) {
  if (name.empty() || valid_utf8(name) != name)
    fail(Status::invalid_argument, "bad_name", "a machine needs a name, in UTF-8");
}

}  // namespace

int64_t Cluster::slot_named(std::string_view name) const {
  if (const auto slot = fleet_.find_slot(name)) return *slot;
  fail(Status::not_found, "no_such_machine", "the cluster has no machine named {}", quote(name));
}

bool Cluster::takes_work(int64_t slot) const {
  const Fleet::Member &member = fleet_.member(slot);
  return !member.name.empty() && member.machine().schedulable && !cordoned_.contains(member.name);
}

void Cluster::vacate(int64_t slot) {
  maps_.clear();
  const auto devices = fleet_.member(slot).devices();
  for (const int64_t device : devices) holdings_.set_open(device, false);
  slots_[slot].kind.reset();
  for (std::vector<Claim *> &claims = slots_[slot].claims; !claims.empty(); claims.pop_back()) {
    claims_with_absent_.insert(claims.back()->first);
    std::vector<ClaimedHold> kept = claims.back()->second;
    for (auto &[hold, absent] : kept) {
      if (!absent && fleet_.slot_of(hold.device) == slot)
        absent = std::make_shared<const SavedDevice>(fleet_.saved_device(hold.device));
    }
    for (const auto &[hold, absent] : std::exchange(claims.back()->second, std::move(kept))) {
      if (!absent && fleet_.slot_of(hold.device) == slot) holdings_.remove(hold);
    }
  }
  for (const int64_t device : devices) {
    if (!holdings_.is_healthy(device)) absent_unhealthy_.push_back(fleet_.saved_device(device));
    holdings_.set_healthy(device, true);
  }
  fleet_.vacate(slot);
}

void Cluster::find_absent(std::vector<int64_t> &changed) {
  for (auto name = claims_with_absent_.begin(); name != claims_with_absent_.end();) {
    Claim &claim = *claims_.find(*name);
    for (auto &[hold, absent] : claim.second) {
      const auto device = absent ? fleet_.find_device(*absent) : std::nullopt;
      if (!device || hold.slice >= std::ssize(fleet_.device(*device).slices)) continue;
      hold.device = *device;
      if (!holdings_.is_compatible(hold)) continue;
      changed.push_back(fleet_.slot_of(*device));
      take(claim, hold);
      absent.reset();
    }
    const bool is_whole =
        std::ranges::none_of(claim.second, [](const ClaimedHold &each) { return each.absent != nullptr; });
    name = is_whole ? claims_with_absent_.erase(name) : std::next(name);
  }
  changed.reserve(changed.size() + absent_unhealthy_.size());
  std::erase_if(absent_unhealthy_, [&](const SavedDevice &saved) {
    const auto device = fleet_.find_device(saved);
    if (device) {
      holdings_.set_healthy(*device, false);
      changed.push_back(fleet_.slot_of(*device));
    }
    return device.has_value();
  });
}

void Cluster::update_machines(const std::shared_ptr<const Topology> &topology, std::string_view name) {
  const int64_t count = std::ssize(topology->machines());
  if (!name.empty()) check_machine_name(name);
  if (!name.empty() && count != 1) {
    fail(Status::invalid_argument, "several_machines", "a name is for one machine, and this hardware has {}", count);
  }
  std::vector<int64_t> changed;
  const std::scoped_lock lock(mutex_);
  if (topology->catalog() != fleet_.catalog()) {
    fail(Status::invalid_argument, "other_catalog", "these machines were read with another catalog than the cluster's");
  }
  for (int64_t index = 0; index < count; ++index) {
    Fleet::Member member{topology, index, name.empty() ? topology->machines()[index].name : std::string(name)};
    const auto known = fleet_.find_slot(member.name);
    if (known && fleet_.member(*known).has_hardware_of(member)) {
      changed.push_back(*known);
      fleet_.restate(*known, member);
      continue;
    }
    if (known) vacate(*known);
    maps_.clear();
    // These grow first, so that they cover the fleet whatever fails.
    slots_.resize(static_cast<size_t>(fleet_.slot_count()) + 1);
    holdings_.cover(fleet_.device_count() + std::ssize(member.layout().devices()));
    changed.push_back(fleet_.add(std::move(member)));
  }
  find_absent(changed);
  for (const int64_t slot : changed) {
    follow_tenants(slot);
    settle(slot);
  }
}

bool Cluster::remove_machine(std::string_view name) {
  std::vector<int64_t> changed;
  const std::scoped_lock lock(mutex_);
  const auto slot = fleet_.find_slot(name);
  if (!slot) return false;
  vacate(*slot);
  // A node that was renamed is listed under both names for a while.
  find_absent(changed);
  for (const int64_t other : changed) settle(other);
  return true;
}

void Cluster::set_cordoned(std::string_view name, bool cordoned) {
  const std::scoped_lock lock(mutex_);
  // One that has gone may be uncordoned, so that it is not when it comes back.
  const auto slot = cordoned || !cordoned_.contains(name) ? slot_named(name) : fleet_.find_slot(name);
  if (cordoned) {
    cordoned_.emplace(name);
  } else if (const auto found = cordoned_.find(name); found != cordoned_.end()) {
    cordoned_.erase(found);
  }
  if (slot) settle(*slot);
}

std::shared_ptr<const Topology> Cluster::topology() const {
  const std::scoped_lock lock(mutex_);
  return fleet_.topology();
}

std::shared_ptr<const Topology> Cluster::machine_topology(std::string_view name, bool shared) const {
  const std::scoped_lock lock(mutex_);
  const int64_t slot = slot_named(name);
  const Fleet::Member &member = fleet_.member(slot);
  Machine machine = member.machine();
  const auto layout = member.source->layouts()[std::exchange(machine.layout, 0)];
  const size_t size = layout->devices().size();
  machine.name = member.name;
  machine.schedulable = takes_work(slot);
  machine.tenancies.clear();
  machine.allocated.resize(size);
  machine.used_bytes.resize(size);
  for (size_t index = 0; const int64_t device : member.devices()) {
    machine.allocated[index] = !holdings_.offer(device, shared);
    if (const int64_t used = holdings_.part(device, std::nullopt).used_bytes; used > 0)
      machine.used_bytes[index] = used;
    for (int32_t slice = 0; slice < std::ssize(layout->devices()[index].slices); ++slice) {
      const FreeDevice part = holdings_.part(device, slice);
      machine.slice_used_bytes.resize(size);
      machine.slice_used_bytes[index].resize(layout->devices()[index].slices.size());
      machine.slice_used_bytes[index][slice] =
          holdings_.is_taken(device, slice, shared) ? part.total_bytes : part.used_bytes;
    }
    ++index;
  }
  const auto warnings = member.source->warnings();
  return std::make_shared<const Topology>(fleet_.catalog(), std::vector{layout}, std::vector{std::move(machine)},
                                          std::vector(warnings.begin(), warnings.end()));
}

std::vector<int64_t> Cluster::machine_kinds(std::span<const std::string_view> names) const {
  // Few enough bits for a JavaScript number.
  constexpr int kDroppedBits = 12;
  const auto kind_of = [&](const Fleet::Member &member) {
    const Machine &machine = member.machine();
    Fingerprint print;
    print.add(member.layout().fingerprint(), machine.instance != nullptr ? machine.instance->id.c_str() : "",
              machine.known_host_bytes().value_or(0));
    for (const int64_t device : member.devices()) holdings_.add_state(device, print);
    return static_cast<int64_t>(print.value() >> kDroppedBits);
  };
  std::vector<int64_t> kinds;
  kinds.reserve(names.size());
  const std::scoped_lock lock(mutex_);
  for (const std::string_view name : names) {
    const auto slot = fleet_.find_slot(name);
    if (slot && !slots_[*slot].kind) slots_[*slot].kind = kind_of(fleet_.member(*slot));
    kinds.push_back(slot ? *slots_[*slot].kind : -1);
  }
  return kinds;
}

}  // namespace accelplan
