#include "place/holdings.hpp"

namespace accelplan {

Holdings::Use Holdings::use_of(int64_t device, std::optional<int32_t> slice) const {
  if (!slice) return cards_[device];
  const auto found = slices_.find({device, *slice});
  return found != slices_.end() ? found->second : Use{};
}

FreeDevice Holdings::part(int64_t device, std::optional<int32_t> slice) const {
  const Fleet::Member &member = fleet_->member_of(device);
  FreeDevice free = free_part(*member.source, member.source_id(device), slice);
  free.id = device;
  free.used_bytes += std::min(use_of(device, slice).bytes, INT64_MAX - free.used_bytes);
  return free;
}

void Holdings::check(const Hold &hold) const {
  fleet_->check_device(hold.device);
  const int64_t slices = std::ssize(fleet_->device(hold.device).slices);
  if (hold.slice && (*hold.slice < 0 || *hold.slice >= slices)) {
    fail(Status::not_found, "no_such_device", "device {} has no MIG slice {}", hold.device, *hold.slice);
  }
  if (hold.bytes && *hold.bytes < 1) fail(Status::invalid_argument, "bad_size", "cannot claim {} bytes", *hold.bytes);
}

bool Holdings::is_compatible(const Hold &hold) const {
  const Use use = use_of(hold.device, hold.slice);
  if (cards_[hold.device].whole || use.whole) return false;
  return hold.bytes ? *hold.bytes <= INT64_MAX - use.bytes : use.holds == 0;
}

bool Holdings::allows(const Hold &hold) const {
  if (!is_compatible(hold) || !is_healthy(hold.device) || !is_open(hold.device)) return false;
  if (!hold.bytes) return true;
  return (hold.slice || fleet_->device(hold.device).slices.empty()) &&
         part(hold.device, hold.slice).room() >= *hold.bytes;
}

std::optional<Hold> Holdings::hold_for(int64_t device, const Demand &demand) const {
  std::optional<Hold> best;
  int64_t least_room = 0;
  const auto consider = [&](std::optional<int32_t> slice) {
    const Hold hold{device, slice, demand.shared ? std::optional(demand.memory_bytes) : std::nullopt};
    if (!allows(hold)) return;
    const int64_t room = part(device, slice).room();
    if ((demand.memory_bytes > 0 && room < demand.memory_bytes) || (best && room >= least_room)) return;
    best = hold;
    least_room = room;
  };
  const int64_t slices = std::ssize(fleet_->device(device).slices);
  if (slices == 0) consider(std::nullopt);
  for (int32_t slice = 0; demand.takes_slices && slice < slices; ++slice) consider(slice);
  return best;
}

std::optional<FreeDevice> Holdings::offer(int64_t device, bool shared) const {
  if (cards_[device].whole || !is_healthy(device) || !is_open(device)) return std::nullopt;
  const int64_t slices = std::ssize(fleet_->device(device).slices);
  if (slices == 0)
    return is_taken(device, std::nullopt, shared) ? std::nullopt : std::optional(part(device, std::nullopt));
  std::optional<FreeDevice> emptiest;
  for (int32_t slice = 0; slice < slices; ++slice) {
    if (is_taken(device, slice, shared)) continue;
    if (const FreeDevice free = part(device, slice); !emptiest || free.room() > emptiest->room()) emptiest = free;
  }
  return emptiest;
}

bool Holdings::is_taken(int64_t device, std::optional<int32_t> slice, bool shared) const {
  const Use use = use_of(device, slice);
  return shared ? use.whole : use.holds > 0;
}

void Holdings::add_state(int64_t device, Fingerprint &print) const {
  const bool is_offered = offer(device, /*shared=*/true).has_value();
  print.add(is_offered);
  if (!is_offered) return;
  const auto add_part = [&](std::optional<int32_t> slice) {
    print.add(is_taken(device, slice, true), is_taken(device, slice, false), part(device, slice).used_bytes);
  };
  add_part(std::nullopt);
  for (int32_t slice = 0; slice < std::ssize(fleet_->device(device).slices); ++slice) add_part(slice);
}

void Holdings::count(const Hold &hold, int32_t change) {
  Use &card = cards_[hold.device];
  Use &use = hold.slice ? slices_[{hold.device, *hold.slice}] : card;
  if (hold.slice) card.holds += change;
  use.holds += change;
  use.bytes += change * hold.bytes.value_or(0);
  use.whole = !hold.bytes && change > 0;
}

}  // namespace accelplan
