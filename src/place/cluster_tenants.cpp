// A pod or a ResourceClaim that has a claim's name is that claim, and the two count once.
#include <algorithm>

#include "place/cluster.hpp"

namespace accelplan {
namespace {

bool is_named_in(const Tenancy &tenancy, std::string_view name) {
  return std::ranges::any_of(tenancy.tenants, [&](const Tenant &tenant) { return tenant.goes_by(name); });
}

bool is_whole_card(const Hold &hold) { return !hold.slice && !hold.bytes; }

}  // namespace

// Of one machine, whose devices are open as its listing has them.
class Cluster::Reconciler {
 public:
  Reconciler(Cluster &cluster, int64_t slot)
      : holdings_(cluster.holdings_),
        fleet_(cluster.fleet_),
        member_(fleet_.member(slot)),
        takes_work_(cluster.takes_work(slot)) {
    for (Claim *claim : cluster.slots_[slot].claims) {
      for (auto &[hold, absent] : claim->second) {
        if (!absent && fleet_.slot_of(hold.device) == slot) holds_.push_back({claim->first, &hold});
      }
    }
  }

  void run() {
    for (const int64_t device : member_.devices()) {
      if (!tenancy_of(device).is_guess) move_claim_onto(device);
    }
    if (!takes_work_) return;
    int64_t unplaced = std::ranges::count_if(holds_, [&](const Held &held) { return is_displaced(held); });
    // Devices that the listing names go first, since a count can stand for any hold.
    for (const bool guesses : {false, true}) {
      for (const int64_t device : member_.devices()) {
        if (tenancy_of(device).is_guess != guesses || tenancy_of(device) == Tenancy{}) continue;
        const bool is_claims_own = match_tenants(device);
        holdings_.set_open(device, is_claims_own || guesses);
        if (guesses && !is_claims_own) ++unplaced;
      }
    }
    for (const int64_t device : member_.devices()) {
      const bool is_idle = holdings_.is_open(device) && !holdings_.is_held(device);
      if (is_idle && fleet_.device(device).slices.empty() && unplaced-- > 0) holdings_.set_open(device, false);
    }
  }

 private:
  struct Held {
    std::string_view claim;
    Hold *hold;
    bool is_matched = false;
  };

  const Tenancy &tenancy_of(int64_t device) const { return member_.machine().tenancies[device - member_.first_device]; }

  bool is_confirmed(const Held &held) const {
    const Tenancy &tenancy = tenancy_of(held.hold->device);
    return !tenancy.is_guess && is_named_in(tenancy, held.claim);
  }

  // Another has been given its device, so its own pod will take some other.
  bool is_displaced(const Held &held) const {
    const Tenancy &tenancy = tenancy_of(held.hold->device);
    return is_whole_card(*held.hold) && !tenancy.is_guess && !tenancy.tenants.empty() && !is_confirmed(held);
  }

  // Kubernetes chooses the devices, and may not choose those that were claimed.
  void move_claim_onto(int64_t device) {
    const auto is_movable = [&](const Held &held) { return is_whole_card(*held.hold) && !is_confirmed(held); };
    const auto own = std::ranges::find_if(
        holds_, [&](const Held &held) { return is_movable(held) && is_named_in(tenancy_of(device), held.claim); });
    if (own == holds_.end()) return;
    const auto other = std::ranges::find(holds_, device, [](const Held &held) { return held.hold->device; });
    if (other == holds_.end()) {
      holdings_.remove(*own->hold);
      own->hold->device = device;
      holdings_.add(*own->hold);
    } else if (is_movable(*other)) {
      std::swap(own->hold->device, other->hold->device);
    }
  }

  // Whether each of its tenants has a hold to show for it. One hold stands for one device.
  bool match_tenants(int64_t device) {
    const Tenancy &tenancy = tenancy_of(device);
    const auto hold_of = [&](const Tenant &tenant) {
      return std::ranges::find_if(holds_, [&](const Held &held) {
        return !held.is_matched && tenant.goes_by(held.claim) && (tenancy.is_guess || held.hold->device == device);
      });
    };
    const auto lacks_hold = [&](const Tenant &tenant) { return hold_of(tenant) == holds_.end(); };
    if (tenancy.tenants.empty() || std::ranges::any_of(tenancy.tenants, lacks_hold)) return false;
    for (const Tenant &tenant : tenancy.tenants) {
      if (const auto held = hold_of(tenant); held != holds_.end()) held->is_matched = true;
    }
    return true;
  }

  Holdings &holdings_;
  const Fleet &fleet_;
  const Fleet::Member &member_;
  bool takes_work_;
  std::vector<Held> holds_;
};

void Cluster::reconcile_tenants(int64_t slot) { Reconciler(*this, slot).run(); }

void Cluster::follow_tenants(int64_t slot) {
  const Fleet::Member &member = fleet_.member(slot);
  const Machine &machine = member.machine();
  const auto devices_named = [](const Machine &where, std::string_view name) {
    return std::ranges::count_if(where.tenancies, [&](const Tenancy &tenancy) { return is_named_in(tenancy, name); });
  };
  const auto bring_over = [&](Claim &claim) {
    const auto must_stay = [&](const ClaimedHold &each) {
      return !is_whole_card(each.hold) ||
             (!each.absent && devices_named(fleet_.member_of(each.hold.device).machine(), claim.first) > 0);
    };
    // A claim for several pods does not say which of its devices were meant for this one.
    if (devices_named(machine, claim.first) != std::ssize(claim.second) || std::ranges::any_of(claim.second, must_stay))
      return;
    std::vector<int64_t> places;
    for (const int64_t device : member.devices()) {
      const Tenancy &tenancy = machine.tenancies[device - member.first_device];
      const bool is_anothers =
          machine.allocated[device - member.first_device] && !tenancy.is_guess && !is_named_in(tenancy, claim.first);
      if (!is_anothers && !holdings_.is_held(device) && fleet_.device(device).slices.empty()) places.push_back(device);
    }
    if (places.size() < claim.second.size()) return;
    const std::vector<ClaimedHold> before = claim.second;
    slots_[slot].claims.reserve(slots_[slot].claims.size() + 2);
    for (size_t index = 0; auto &[hold, absent] : claim.second) {
      if (!absent) {
        holdings_.remove(hold);
        std::erase(slots_[fleet_.slot_of(hold.device)].claims, &claim);
      }
      absent.reset();
      hold.device = places[index++];
      take(claim, hold);
    }
    settle(before);
  };
  for (const Tenancy &tenancy : machine.tenancies) {
    for (const Tenant &tenant : tenancy.tenants) {
      for (const std::string &name : tenant.names) {
        if (const auto claim = claims_.find(name); claim != claims_.end()) bring_over(*claim);
      }
    }
  }
}

}  // namespace accelplan
