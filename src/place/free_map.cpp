#include "place/free_map.hpp"

#include <algorithm>

namespace accelplan {
namespace {

// A ring that goes on to another machine leaves out the link from its last device to its first.
void open_at_slowest_link(const LinkTables &tables, std::span<int64_t> ring) {
  const auto level_into = [&](size_t position) {
    const int64_t from = ring[(position + ring.size() - 1) % ring.size()];
    return tables.level(static_cast<int32_t>(from), static_cast<int32_t>(ring[position]));
  };
  size_t slowest = 0;
  for (size_t position = 1; position < ring.size(); ++position) {
    if (level_into(position) < level_into(slowest)) slowest = position;
  }
  std::ranges::rotate(ring, ring.begin() + static_cast<int64_t>(slowest));
}

}  // namespace

FreeMap::FreeMap(const Topology &topology, std::vector<uint8_t> flags, int64_t per_machine)
    : topology_(&topology),
      flags_(std::move(flags)),
      per_machine_(static_cast<int32_t>(std::min(per_machine, limits::kDevicesPerMachine + 1))),
      vacancy_(NetworkTree::of(topology), usable_counts(), per_machine_) {
  for (const auto &layout : topology.layouts()) {
    largest_machine_ = std::max<int64_t>(largest_machine_, std::ssize(layout->devices()));
  }
}

DeviceSet FreeMap::free_in(int64_t machine) const {
  const int64_t first = topology_->first_device(machine), size = topology_->first_device(machine + 1) - first;
  DeviceSet free(size);
  for (int64_t index = 0; index < size; ++index) {
    if (flags_[first + index] != 0) free.add(index);
  }
  return free;
}

DeviceSet FreeMap::required_in(int64_t machine) const {
  const int64_t first = topology_->first_device(machine), end = topology_->first_device(machine + 1);
  DeviceSet required(end - first);
  for (auto id = std::ranges::lower_bound(required_, first); id != required_.end() && *id < end; ++id) {
    required.add(*id - first);
  }
  return required;
}

// The free devices that the machine's rule lets one job take.
int32_t FreeMap::usable_count(int64_t machine) const {
  const DeviceSet free = free_in(machine);
  int32_t count = free.count();
  if (per_machine_ > 0)
    return count >= per_machine_ && has_legal_set(tables_of(machine), free, per_machine_) ? count : 0;
  while (count > 0 && !has_legal_set(tables_of(machine), free, count)) --count;
  return count;
}

std::vector<int32_t> FreeMap::usable_counts() const {
  std::vector<int32_t> counts(topology_->machines().size());
  for (int64_t machine = 0; machine < std::ssize(counts); ++machine) counts[machine] = usable_count(machine);
  return counts;
}

Placement FreeMap::place(const PlaceRequest &request, std::span<int64_t> ring) {
  required_.assign(request.required.begin(), request.required.end());
  std::ranges::sort(required_);
  required_.erase(std::unique(required_.begin(), required_.end()), required_.end());
  if (request.count > std::ssize(ring) || request.count < std::ssize(required_) ||
      std::ranges::any_of(required_, [&](int64_t id) { return flags_[id] == 0; })) {
    return {};
  }
  const bool may_fit_one = request.count <= largest_machine_ && (per_machine_ == 0 || per_machine_ == request.count);
  Placement placement{.placed = may_fit_one && choose_one_machine(ring)};
  if (!placement.placed) placement = choose_in_one_partition(request.count);
  if (placement.placed) fill_ring(ring, placement);
  if (placement.placed) find_limiting_link(*topology_, ring, placement);
  return placement;
}

// The machine whose best set is best, and of those the one in the fullest domains.
bool FreeMap::choose_one_machine(std::span<int64_t> ring) {
  int64_t first = 0, end = std::ssize(topology_->machines());
  if (!required_.empty()) {
    first = topology_->machine_of(required_.front());
    end = first + 1;
    if (required_.back() >= topology_->first_device(end)) return false;
  }
  const NetworkTree &tree = vacancy_.tree();
  const auto crowding = [&](int64_t machine) {
    const int32_t domain = tree.parent(tree.node_of(machine));
    return std::pair(-vacancy_.units(domain), -vacancy_.units(std::max(tree.parent(domain), 0)));
  };
  int64_t best = -1;
  SetMerit best_merit;
  const LinkTables *last_tables = nullptr;
  DeviceSet last_free(0);
  std::optional<SetMerit> merit;
  searches_finished_ = true;
  for (int64_t machine = first; machine < end; ++machine) {
    if (vacancy_.free_devices(machine) < std::ssize(ring)) continue;
    const LinkTables &tables = tables_of(machine);
    if (const DeviceSet free = free_in(machine); &tables != last_tables || free != last_free) {
      merit = best_set(tables, free, required_in(machine), ring);
      last_tables = &tables;
      last_free = free;
    }
    if (!merit) continue;
    searches_finished_ &= merit->optimal;
    if (best < 0 || std::pair(merit->key(), crowding(machine)) > std::pair(best_merit.key(), crowding(best))) {
      best = machine;
      best_merit = *merit;
    }
  }
  shares_.assign(1, {static_cast<int32_t>(best), static_cast<int32_t>(ring.size())});
  return best >= 0;
}

// Gives the machines of the required devices as much of the job as they can take. False when that breaks the request.
bool FreeMap::share_among_required(const Vacancy &vacancy, int64_t &left) {
  for (const int64_t id : required_) {
    const auto machine = static_cast<int32_t>(topology_->machine_of(id));
    if (shares_.empty() || shares_.back().machine != machine) shares_.push_back({machine, 0});
    ++shares_.back().devices;
    --left;
  }
  for (MachineShare &share : shares_) {
    const int32_t usable = vacancy.free_devices(share.machine);
    const int64_t wanted = per_machine_ > 0 ? per_machine_ : std::min<int64_t>(usable, share.devices + left);
    if (wanted < share.devices || wanted > usable) return false;
    left -= wanted - share.devices;
    share.devices = static_cast<int32_t>(wanted);
  }
  return left >= 0;
}

Placement FreeMap::choose_machines(Vacancy &vacancy, int64_t count) {
  shares_.clear();
  searches_finished_ = true;
  const int32_t unit = std::max(per_machine_, 1);
  if (count / unit > vacancy.units(0) || !share_among_required(vacancy, count)) return {};
  if (count == 0) return {.placed = true};

  // The rest go into the smallest domain around the first required machine that has room, which may not be the best.
  const size_t fixed = shares_.size();
  const auto restore = [&] {
    for (size_t index = 0; index < fixed; ++index) recount(shares_[index].machine);
  };
  for (const MachineShare &share : shares_) vacancy.set_free_devices(share.machine, 0);
  const auto need = static_cast<int32_t>(count / unit);
  int32_t within = fixed > 0 ? vacancy.tree().node_of(shares_.front().machine) : 0;
  while (within > 0 && vacancy.units(within) < need) within = vacancy.tree().parent(within);
  Placement placement{.placed = true};
  try {
    placement.optimal = chooser_.choose(vacancy, need, within) && (fixed == 0 || vacancy.tree().machine_level() == 1);
    shares_.insert(shares_.end(), chooser_.shares().begin(), chooser_.shares().end());
  } catch (...) {
    restore();
    throw;
  }
  restore();
  std::ranges::sort(shares_, {}, [&](const MachineShare &share) { return vacancy.tree().node_of(share.machine); });
  return placement;
}

// The first partition that can hold the job, which is not known to be the best.
Placement FreeMap::choose_in_one_partition(int64_t count) {
  if (topology_->partition_groups().empty()) return choose_machines(vacancy_, count);
  for (const std::vector<int32_t> &group : topology_->partition_groups()) {
    std::vector<int32_t> counts(topology_->machines().size());
    for (const int32_t machine : group) counts[machine] = vacancy_.free_devices(machine);
    Vacancy vacancy(vacancy_.tree(), std::move(counts), per_machine_);
    if (choose_machines(vacancy, count).placed) return {.placed = true, .optimal = false};
  }
  return {};
}

void FreeMap::fill_ring(std::span<int64_t> ring, Placement &placement) const {
  placement.optimal &= searches_finished_;
  for (const auto &[machine, devices] : shares_) {
    const LinkTables &tables = tables_of(machine);
    const auto part = ring.first(devices);
    const auto merit = best_set(tables, free_in(machine), required_in(machine), part);
    if (!merit) {
      // The machine's rule refuses this share. Another split of the job might have passed.
      placement = {.optimal = false};
      return;
    }
    placement.optimal &= merit->optimal;
    if (shares_.size() > 1 && devices > 2 && !tables.is_uniform()) open_at_slowest_link(tables, part);
    for (int64_t &id : part) id += topology_->first_device(machine);
    ring = ring.subspan(devices);
  }
}

}  // namespace accelplan
