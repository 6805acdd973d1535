#include "place/cluster.hpp"

#include <algorithm>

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

Cluster::Cluster(std::shared_ptr<const Topology> topology) : topology_(std::move(topology)), holdings_(*topology_) {}

Cluster::Cluster(const Cluster &other) : Cluster(other.topology_) {
  const std::scoped_lock lock(other.mutex_);
  holdings_ = other.holdings_;
  claims_ = other.claims_;
  absent_unhealthy_ = other.absent_unhealthy_;
}

Cluster::~Cluster() = default;

std::vector<FreeDevice> Cluster::free_devices(bool shared) const {
  std::vector<FreeDevice> free;
  free.reserve(topology_->device_count());
  const std::scoped_lock lock(mutex_);
  for (int64_t device = 0; device < topology_->device_count(); ++device) {
    if (const auto part = holdings_.offer(device, shared)) free.push_back(*part);
  }
  return free;
}

std::optional<int64_t> Cluster::free_bytes(int64_t device) const {
  topology_->check_device(device);
  const std::scoped_lock lock(mutex_);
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
}

bool Cluster::add_claim(std::string_view name, std::vector<Hold> holds) {
  Claim *claim = nullptr;
  size_t taken = 0;
  const auto give_back = [&] {
    while (taken > 0) holdings_.remove(holds[--taken]);
  };
  try {
    for (; taken < holds.size() && holdings_.allows(holds[taken]); ++taken) holdings_.add(holds[taken]);
    if (taken < holds.size()) {
      give_back();
      return false;
    }
    claim = &claims_[std::string(name)];
  } catch (...) {
    give_back();
    throw;
  }
  claim->holds = std::move(holds);
  refresh_maps(claim->holds);
  return true;
}

bool Cluster::claim(std::string_view name, std::span<const Hold> holds, std::span<const int64_t> rooms) {
  std::vector<Hold> distinct(holds.begin(), holds.end());
  // A chip with several workers is listed once for each.
  const auto same_whole = [](const Hold &a, const Hold &b) { return a == b && !a.bytes; };
  distinct.erase(std::unique(distinct.begin(), distinct.end(), same_whole), distinct.end());
  const std::scoped_lock lock(mutex_);
  check_new_name(name);
  for (const Hold &hold : distinct) holdings_.check(hold);
  for (size_t i = 0; i < rooms.size(); ++i) {
    if (holdings_.part(holds[i].device, holds[i].slice).room() < rooms[i]) return false;
  }
  return add_claim(name, std::move(distinct));
}

FreeMap &Cluster::map_for(const Demand &demand, int64_t per_machine) const {
  constexpr size_t kMostMaps = 8;
  auto found = std::ranges::find_if(
      maps_, [&](const CachedMap &cached) { return cached.demand == demand && cached.per_machine == per_machine; });
  if (found == maps_.end()) {
    std::vector<uint8_t> flags(topology_->device_count());
    for (int64_t device = 0; device < std::ssize(flags); ++device) {
      flags[device] = holdings_.hold_for(device, demand) ? 1 : 0;
    }
    if (maps_.size() == kMostMaps) maps_.pop_back();
    maps_.push_back({demand, per_machine, std::make_unique<FreeMap>(*topology_, std::move(flags), per_machine)});
    found = maps_.end() - 1;
  }
  std::rotate(maps_.begin(), found, found + 1);
  return *maps_.front().map;
}

void Cluster::refresh_maps(std::span<const Hold> changed) {
  try {
    for (const CachedMap &cached : maps_) {
      for (size_t index = 0; index < changed.size(); ++index) {
        const int64_t device = changed[index].device, machine = topology_->machine_of(device);
        cached.map->set_free(device, holdings_.hold_for(device, cached.demand).has_value());
        if (index + 1 == changed.size() || topology_->machine_of(changed[index + 1].device) != machine) {
          cached.map->recount(machine);
        }
      }
    }
  } catch (const std::bad_alloc &) {
    maps_.clear();  // the change stands, and they are built again when needed
  }
}

Placement Cluster::place(const PlaceRequest &request, bool shared, std::span<int64_t> ring) const {
  const Demand demand = demand_of(*topology_, request, shared);
  const std::scoped_lock lock(mutex_);
  return map_for(demand, request.per_machine).place(request, ring);
}

bool Cluster::claim_best(std::string_view name, const PlaceRequest &request, bool shared) {
  const Demand demand = demand_of(*topology_, request, shared);
  std::vector<int64_t> ring(std::min(request.count, topology_->device_count()));
  std::vector<Hold> holds;
  holds.reserve(ring.size());
  const std::scoped_lock lock(mutex_);
  check_new_name(name);
  if (!map_for(demand, request.per_machine).place(request, ring).placed) return false;
  for (const int64_t device : ring) holds.push_back(holdings_.hold_for(device, demand).value());
  return add_claim(name, std::move(holds));
}

bool Cluster::release(std::string_view name) {
  const std::scoped_lock lock(mutex_);
  const auto found = claims_.find(name);
  if (found == claims_.end()) return false;
  for (const Hold &hold : found->second.holds) holdings_.remove(hold);
  refresh_maps(found->second.holds);
  claims_.erase(found);
  return true;
}

std::vector<Hold> Cluster::holds_of(std::string_view name) const {
  const std::scoped_lock lock(mutex_);
  const auto found = claims_.find(name);
  if (found == claims_.end()) fail(Status::not_found, "no_such_claim", "there is no claim named {}", quote(name));
  return found->second.holds;
}

void Cluster::set_healthy(int64_t device, bool healthy) {
  topology_->check_device(device);
  const Hold changed{device};
  const std::scoped_lock lock(mutex_);
  holdings_.set_healthy(device, healthy);
  refresh_maps({&changed, 1});
}

}  // namespace accelplan
