// A cluster's claims.
#include "place/cluster.hpp"

#include <algorithm>
#include <utility>

#include "base/text.hpp"
#include "place/free_map.hpp"

namespace accelplan {
namespace {

Demand demand_of(const Topology &topology, const PlaceRequest &request, bool shared) {
  check_request(topology, request);
  if (shared && request.memory_bytes == 0) {
    fail(Status::invalid_argument, "bad_size", "a job that shares devices must say how many bytes it takes of each");
  }
  return {request.memory_bytes, shared, request.count == 1};
}

}  // namespace

Cluster::Cluster(std::shared_ptr<const Topology> topology)
    : fleet_(std::move(topology)), holdings_(fleet_), slots_(static_cast<size_t>(fleet_.slot_count())) {
  for (int64_t slot = 0; slot < fleet_.slot_count(); ++slot) settle(slot);
}

Cluster::Cluster(const Cluster &other) : Cluster(other, std::scoped_lock(other.mutex_)) {}

Cluster::Cluster(const Cluster &other, const std::scoped_lock<std::mutex> & /*lock*/)
    : fleet_(other.fleet_),
      holdings_(other.holdings_, fleet_),
      claims_(other.claims_),
      slots_(other.slots_),
      claims_with_absent_(other.claims_with_absent_),
      cordoned_(other.cordoned_),
      absent_unhealthy_(other.absent_unhealthy_) {
  for (SlotState &slot : slots_) {
    for (Claim *&claim : slot.claims) claim = &*claims_.find(claim->first);
  }
}

Cluster::~Cluster() = default;

int64_t Cluster::device_count() const {
  const std::scoped_lock lock(mutex_);
  return fleet_.device_count();
}

std::vector<FreeDevice> Cluster::list_free(bool shared) const {
  std::vector<FreeDevice> free;
  free.reserve(fleet_.device_count());
  for (int64_t device = 0; device < fleet_.device_count(); ++device) {
    if (const auto part = holdings_.offer(device, shared)) free.push_back(*part);
  }
  return free;
}

std::vector<FreeDevice> Cluster::free_devices(bool shared) const {
  const std::scoped_lock lock(mutex_);
  return list_free(shared);
}

ClusterOffer Cluster::offer(bool shared) const {
  const std::scoped_lock lock(mutex_);
  return {fleet_.hardware(), list_free(shared)};
}

std::optional<int64_t> Cluster::free_bytes(int64_t device) const {
  const std::scoped_lock lock(mutex_);
  fleet_.check_device(device);
  const auto part = holdings_.offer(device, /*shared=*/true);
  if (part && !part->total_bytes) return std::nullopt;
  return part ? std::max<int64_t>(*part->total_bytes - part->used_bytes, 0) : 0;
}

void Cluster::check_new_name(std::string_view name) const {
  if (name.empty() || valid_utf8(name) != name) {
    fail(Status::invalid_argument, "bad_name", "a claim needs a name, in UTF-8");
  }
  if (claims_.contains(name)) {
    fail(Status::invalid_argument, "duplicate_claim", "there is already a claim named {}", quote(name));
  }
  // The new claim would be taken for that one, and its own devices would look free.
  if (fleet_.has_tenant(name)) {
    fail(Status::invalid_argument, "duplicate_claim",
         "a listed pod or ResourceClaim already goes by {}, and its devices count as taken until it is deleted",
         quote(name));
  }
}

void Cluster::take(Claim &claim, const Hold &hold) {
  std::vector<Claim *> &there = slots_[fleet_.slot_of(hold.device)].claims;
  there.reserve(there.size() + 1);
  holdings_.add(hold);
  if (std::ranges::find(there, &claim) == there.end()) there.push_back(&claim);
}

void Cluster::drop_claim(Claims::iterator claim) noexcept {
  for (const auto &[hold, absent] : claim->second) {
    if (absent) continue;
    holdings_.remove(hold);
    std::erase(slots_[fleet_.slot_of(hold.device)].claims, &*claim);
  }
  settle(claim->second);
  claims_with_absent_.erase(claim->first);
  claims_.erase(claim);
}

bool Cluster::add_claim(std::string_view name, std::span<const Hold> holds) {
  const auto claim = claims_.try_emplace(std::string(name)).first;
  std::vector<ClaimedHold> &taken = claim->second;
  try {
    taken.reserve(holds.size());
    for (const Hold &hold : holds) {
      // A chip with several workers is listed once for each.
      if (!hold.bytes && !taken.empty() && taken.back().hold == hold) continue;
      if (!holdings_.allows(hold)) {
        drop_claim(claim);
        return false;
      }
      take(*claim, hold);
      taken.push_back({hold});
    }
  } catch (...) {
    drop_claim(claim);
    throw;
  }
  settle(taken);
  return true;
}

bool Cluster::claim(std::string_view name, std::span<const Hold> holds) {
  const std::scoped_lock lock(mutex_);
  check_new_name(name);
  for (const Hold &hold : holds) holdings_.check(hold);
  return add_claim(name, holds);
}

std::optional<bool> Cluster::claim_on(std::string_view name, const Topology &topology,
                                      std::span<const PlannedHold> planned) {
  std::vector<Hold> holds;
  holds.reserve(planned.size());
  const std::scoped_lock lock(mutex_);
  check_new_name(name);
  bool has_room = true;
  for (auto [hold, room] : planned) {
    const int64_t machine = topology.machine_of(hold.device);
    const auto slot = fleet_.find_slot(topology.machines()[machine].name);
    if (!slot || fleet_.member(*slot).layout().fingerprint() != topology.layout_of(machine).fingerprint())
      return std::nullopt;
    const int64_t own = fleet_.member(*slot).first_device + hold.device - topology.first_device(machine);
    if (fleet_.member(*slot).uuid(own) != topology.uuid(hold.device)) return std::nullopt;
    hold.device = own;
    has_room &= holdings_.part(own, hold.slice).room() >= room;
    holds.push_back(hold);
  }
  return has_room && add_claim(name, holds);
}

bool Cluster::claim_chosen(std::string_view name, bool shared, const Chooser &choose) {
  const std::scoped_lock lock(mutex_);
  check_new_name(name);
  const auto holds = choose({fleet_.hardware(), list_free(shared)});
  return holds && add_claim(name, *holds);
}

FreeMap &Cluster::map_for(const Demand &demand, int64_t per_machine) const {
  constexpr size_t kMostMaps = 8;
  auto found = std::ranges::find_if(
      maps_, [&](const CachedMap &cached) { return cached.demand == demand && cached.per_machine == per_machine; });
  if (found == maps_.end()) {
    std::vector<uint8_t> flags(fleet_.device_count());
    for (int64_t device = 0; device < std::ssize(flags); ++device) {
      flags[device] = holdings_.hold_for(device, demand) ? 1 : 0;
    }
    if (maps_.size() == kMostMaps) maps_.pop_back();
    const auto &topology = fleet_.hardware();
    maps_.push_back(
        {demand, per_machine, topology, std::make_unique<FreeMap>(*topology, std::move(flags), per_machine)});
    found = maps_.end() - 1;
  }
  std::rotate(maps_.begin(), found, found + 1);
  return *maps_.front().map;
}

Placement Cluster::place(const PlaceRequest &request, bool shared, std::span<int64_t> ring) const {
  const std::scoped_lock lock(mutex_);
  return map_for(demand_of(*fleet_.hardware(), request, shared), request.per_machine).place(request, ring);
}

bool Cluster::claim_best(std::string_view name, const PlaceRequest &request, bool shared) {
  const std::scoped_lock lock(mutex_);
  const Demand demand = demand_of(*fleet_.hardware(), request, shared);
  check_new_name(name);
  std::vector<int64_t> ring(std::min(request.count, fleet_.device_count()));
  if (!map_for(demand, request.per_machine).place(request, ring).placed) return false;
  std::vector<Hold> holds;
  holds.reserve(ring.size());
  for (const int64_t device : ring) holds.push_back(holdings_.hold_for(device, demand).value());
  return add_claim(name, holds);
}

bool Cluster::release(std::string_view name) {
  const std::scoped_lock lock(mutex_);
  const auto found = claims_.find(name);
  if (found == claims_.end()) return false;
  drop_claim(found);
  return true;
}

std::vector<Hold> Cluster::holds_of(std::string_view name) const {
  const std::scoped_lock lock(mutex_);
  const auto found = claims_.find(name);
  if (found == claims_.end()) fail(Status::not_found, "no_such_claim", "there is no claim named {}", quote(name));
  std::vector<Hold> holds;
  holds.reserve(found->second.size());
  for (const auto &[hold, absent] : found->second) {
    if (!absent) holds.push_back(hold);
  }
  return holds;
}

void Cluster::set_healthy(int64_t device, bool healthy) {
  const std::scoped_lock lock(mutex_);
  fleet_.check_device(device);
  if (fleet_.member_of(device).name.empty()) {
    fail(Status::not_found, "no_such_device", "there is no device {}: its machine was removed", device);
  }
  holdings_.set_healthy(device, healthy);
  settle(fleet_.slot_of(device));
}

void Cluster::settle(int64_t slot) noexcept {
  const Fleet::Member &member = fleet_.member(slot);
  const bool is_open = takes_work(slot);
  for (const int64_t device : member.devices()) {
    const std::vector<bool> &allocated = member.machine().allocated;
    holdings_.set_open(device, is_open && (allocated.empty() || !allocated[device - member.first_device]));
  }
  slots_[slot].kind.reset();
  try {
    if (!member.name.empty() && !member.machine().tenancies.empty()) reconcile_tenants(slot);
  } catch (const std::bad_alloc &) {
    for (const int64_t device : member.devices()) holdings_.set_open(device, false);
  }
  try {
    for (const CachedMap &cached : maps_) {
      for (const int64_t device : member.devices())
        cached.map->set_free(device, holdings_.hold_for(device, cached.demand).has_value());
      cached.map->recount(slot);
    }
  } catch (const std::bad_alloc &) {
    maps_.clear();  // the change stands, and they are built again when needed
  }
}

void Cluster::settle(std::span<const ClaimedHold> holds) noexcept {
  int64_t last = -1;
  for (const auto &[hold, absent] : holds) {
    if (!absent && std::exchange(last, fleet_.slot_of(hold.device)) != fleet_.slot_of(hold.device)) settle(last);
  }
}

}  // namespace accelplan
