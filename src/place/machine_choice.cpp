#include "place/machine_choice.hpp"

#include <algorithm>

#include "base/checked.hpp"

namespace accelplan {

bool MachineChooser::choose(const Vacancy &vacancy, int32_t need, int32_t within) {
  constexpr int64_t kMostSteps = 4'000'000;
  vacancy_ = &vacancy;
  need_ = need;
  steps_ = kMostSteps;
  leaves_.clear();
  const int32_t level = find_smallest_domains(within);
  const bool finished = find_best_leaves(level);
  if (leaves_.empty()) take_largest(domains_.front(), level, need);
  share_out();
  return finished && vacancy.tree().is_complete();
}

// Leaves in domains_ the deepest nodes that can each hold the job with the fewest children, and returns their level.
int32_t MachineChooser::find_smallest_domains(int32_t within) {
  int32_t level = 0;
  for (int32_t node = within; node > 0; node = vacancy_->tree().parent(node)) ++level;
  domains_.assign(1, within);
  for (; level < vacancy_->leaf_level(); ++level) {
    pending_.clear();
    for (const int32_t domain : domains_) {
      for (const int32_t child : vacancy_->children(domain)) {
        if (vacancy_->units(child) < need_) break;
        pending_.push_back(child);
      }
    }
    if (pending_.empty()) break;
    domains_.swap(pending_);
  }
  if (level < vacancy_->leaf_level()) {
    int32_t fewest = INT32_MAX;
    for (const int32_t domain : domains_) {
      const int32_t children = fewest_children(domain);
      if (children < fewest) pending_.clear();
      fewest = std::min(fewest, children);
      if (children == fewest) pending_.push_back(domain);
    }
    domains_.swap(pending_);
  }
  std::ranges::sort(domains_, {}, [&](int32_t node) { return std::pair(vacancy_->units(node), node); });
  return level;
}

int32_t MachineChooser::fewest_children(int32_t node) const {
  const auto children = vacancy_->children(node);
  int32_t count = 0;
  for (int32_t supply = 0; supply < need_; ++count) supply += vacancy_->units(children[count]);
  return count;
}

bool MachineChooser::same_shape(int32_t a, int32_t b, int32_t level) const {
  if (vacancy_->units(a) != vacancy_->units(b)) return false;
  return level == vacancy_->leaf_level() ||
         std::ranges::equal(vacancy_->children(a), vacancy_->children(b),
                            [&](int32_t x, int32_t y) { return same_shape(x, y, level + 1); });
}

MachineChooser::Cost MachineChooser::own_cost(int32_t node, int32_t level) const {
  Cost cost{};
  if (level > 0) cost[level - 1] = 1;
  if (level == vacancy_->leaf_level()) cost[kLeafUnits] = vacancy_->units(node);
  if (level == vacancy_->leaf_level() - 1) cost[kParentUnits] = vacancy_->units(node);
  return cost;
}

// False when it runs out of steps, with the best so far in leaves_, if there is any.
bool MachineChooser::find_best_leaves(int32_t level) {
  if (level == vacancy_->leaf_level()) {
    leaves_.push_back(std::ranges::min(domains_, {}, [&](int32_t node) {
      return std::pair(vacancy_->units(node), vacancy_->units(std::max(vacancy_->tree().parent(node), 0)));
    }));
    return true;
  }
  const int32_t children = fewest_children(domains_.front());
  Cost best;
  best.fill(INT32_MAX);
  for (size_t index = 0; index < domains_.size(); ++index) {
    const int32_t domain = domains_[index];
    if (index > 0 && same_shape(domains_[index - 1], domain, level)) continue;
    unions_.clear();
    if (!search_domain(domain, level, children)) return false;
    const Option &option = options_[level].front();
    if (option.cost >= best) continue;
    best = option.cost;
    leaves_.clear();
    for (pending_.assign(1, option.leaves); !pending_.empty();) {
      const Leaves part = pending_.back();
      pending_.pop_back();
      if (part < 0) leaves_.push_back(~part);
      if (part >= 0 && part != kNone) pending_.insert(pending_.end(), unions_[part].begin(), unions_[part].end());
    }
    // The domains after this one are no smaller, so they cannot beat leaves that are filled exactly.
    if (level + 1 == vacancy_->leaf_level() && best[kLeafUnits] == need_) break;
  }
  return true;
}

bool MachineChooser::is_filled(const Options &options) const {
  return options.front().supply == need_ && options.front().cost[kLeafUnits] == need_;
}

// Puts first in options_[level] the best way for `count` children of `domain` to hold the job. Two levels above the
// leaves a bound gives the fewest leaves, so that a choice which fills them exactly ends the search. It tries the
// fullest children first, to keep the emptier ones whole.
bool MachineChooser::search_domain(int32_t domain, int32_t level, int32_t count) {
  if (level + 2 != vacancy_->leaf_level()) return list_options(domain, level, need_, count);
  auto children = vacancy_->children(domain);
  int32_t least = need_;
  for (const int32_t child : children.first(count - 1)) least -= vacancy_->units(child);
  children = {children.begin(),
              std::ranges::partition_point(children, [&](int32_t child) { return vacancy_->units(child) >= least; })};
  if (!bound_.build(*vacancy_, children, count, need_)) return list_options(domain, level, need_, count);
  if (!list_bounded_options(domain, level, bound_.fullest(), count, false)) return false;
  if (is_filled(options_[level]) || bound_.fullest().size() == children.size()) return true;
  bound_.widen();
  return list_bounded_options(domain, level, children, count, true);
}

// As list_options(), among `children`, keeping only what bound_ can complete.
bool MachineChooser::list_bounded_options(int32_t node, int32_t level, std::span<const int32_t> children, int32_t count,
                                          bool stops_when_filled) {
  const auto is_hopeless = [&](const Option &option) {
    return !bound_.can_complete(option.cost[level], option.cost[level + 1], option.supply);
  };
  Options &options = options_[level];
  options.assign(1, {.cost = own_cost(node, level)});
  int32_t previous = -1, copies = 0;
  for (const int32_t child : children) {
    if (!bound_.can_use(*vacancy_, child)) continue;
    copies = previous >= 0 && same_shape(previous, child, level + 1) ? copies + 1 : 0;
    previous = child;
    if (copies >= count) continue;
    if (!list_options(child, level + 1, bound_.least_supply(), 0)) return false;
    std::erase_if(options_[level + 1], is_hopeless);
    steps_ -= std::ssize(options) * std::ssize(options_[level + 1]);
    if (steps_ < 0) return false;
    add_child(level);
    std::erase_if(options, is_hopeless);
    if (stops_when_filled && is_filled(options)) break;
  }
  return true;
}

// Puts in options_[level] the cheapest ways for `node` to supply `least` units or more. `exact_children` is how many
// children they use, where that is known, and otherwise 0. The depth of the recursion is that of the tree.
bool MachineChooser::list_options(int32_t node, int32_t level, int32_t least, int32_t exact_children) {
  Options &options = options_[level];
  if (level == vacancy_->leaf_level()) {
    options.assign(1, {std::min(vacancy_->units(node), need_), ~node, own_cost(node, level)});
    return true;
  }
  options.assign(1, {.cost = own_cost(node, level)});
  const auto children = vacancy_->children(node);
  const bool holds_leaves = level + 1 == vacancy_->leaf_level();
  int32_t largest_others = 0, remaining = vacancy_->units(node), copies = 0;
  for (int32_t index = 0; index + 1 < exact_children; ++index) largest_others += vacancy_->units(children[index]);

  for (size_t index = 0; index < children.size(); ++index) {
    const int32_t child = children[index], units = vacancy_->units(child);
    const int32_t child_least =
        std::max(1, least - (exact_children > 0 ? largest_others : vacancy_->units(node) - units));
    if (units < child_least) break;
    remaining -= units;
    copies = index > 0 && same_shape(children[index - 1], child, level + 1) ? copies + 1 : 0;
    if (exact_children > 0 ? copies >= exact_children : holds_leaves && copies >= ceil_div(need_, units)) continue;
    if (!list_options(child, level + 1, child_least, 0)) return false;
    steps_ -= std::ssize(options) * std::ssize(options_[level + 1]);
    if (steps_ < 0) return false;
    add_child(level);
    std::erase_if(options, [&](const Option &option) {
      const int64_t more = exact_children > 0 ? int64_t{exact_children - option.cost[level]} * units : remaining;
      return more < 0 || option.supply + more < least;
    });
    if (exact_children > 0 && holds_leaves && is_filled(options)) break;
  }
  std::erase_if(options, [&](const Option &option) { return option.supply < least; });
  return true;
}

// Extends each option of this level with each of the child just listed, and keeps those that nothing beats.
void MachineChooser::add_child(int32_t level) {
  const Options &before = options_[level];
  merged_ = before;
  for (const Option &part : options_[level + 1]) {
    merging_.clear();
    const auto keep = [&](const Option &option) {
      if (!merging_.empty() && option.cost >= merging_.back().cost) return false;
      if (!merging_.empty() && option.supply == merging_.back().supply) merging_.pop_back();
      merging_.push_back(option);
      return true;
    };
    auto known = merged_.begin();
    for (const Option &base : before) {
      Option both{std::min(base.supply + part.supply, need_), static_cast<Leaves>(unions_.size())};
      for (size_t i = 0; i < both.cost.size(); ++i) both.cost[i] = base.cost[i] + part.cost[i];
      for (; known != merged_.end() && known->supply >= both.supply; ++known) keep(*known);
      if (keep(both)) unions_.push_back({base.leaves, part.leaves});
    }
    std::for_each(known, merged_.end(), keep);
    merged_.swap(merging_);
  }
  options_[level].swap(merged_);
}

void MachineChooser::take_largest(int32_t node, int32_t level, int32_t need) {
  if (level == vacancy_->leaf_level()) {
    leaves_.push_back(node);
    return;
  }
  const auto children = vacancy_->children(node);
  auto child = children.begin();
  for (; vacancy_->units(*child) < need; need -= vacancy_->units(*child++)) {
    take_largest(*child, level + 1, vacancy_->units(*child));
  }
  const auto too_small =
      std::partition_point(child, children.end(), [&](int32_t other) { return vacancy_->units(other) >= need; });
  take_largest(*(too_small - 1), level + 1, need);
}

// Fills every leaf but the smallest, which keeps what is left over.
void MachineChooser::share_out() {
  std::ranges::sort(leaves_);
  int32_t spare = -need_, smallest = leaves_.front();
  for (const int32_t leaf : leaves_) {
    spare += vacancy_->units(leaf);
    if (vacancy_->units(leaf) <= vacancy_->units(smallest)) smallest = leaf;
  }
  shares_.clear();
  for (const int32_t leaf : leaves_) {
    const int32_t left_over = leaf >= smallest ? std::min(spare, vacancy_->units(leaf)) : 0;
    spare -= left_over;
    const int32_t units = vacancy_->units(leaf) - left_over;
    if (vacancy_->per_machine() > 0) {
      take_machines(leaf, units);
    } else if (units > 0) {
      shares_.push_back({vacancy_->tree().machine_at(leaf), units});
    }
  }
}

// The fullest machines that have room, so that emptier ones stay whole.
void MachineChooser::take_machines(int32_t domain, int32_t count) {
  const NetworkTree &tree = vacancy_->tree();
  const int32_t per_machine = vacancy_->per_machine();
  pending_.clear();
  for (int32_t node = tree.first_child(domain), exact = 0; node < tree.end_of_children(domain) && exact < count;
       ++node) {
    if (vacancy_->units(node) == 0) continue;
    pending_.push_back(tree.machine_at(node));
    exact += vacancy_->free_devices(pending_.back()) == per_machine ? 1 : 0;
  }
  if (std::ssize(pending_) > count) {
    std::ranges::sort(pending_, {},
                      [&](int32_t machine) { return std::pair(vacancy_->free_devices(machine), machine); });
    pending_.resize(count);
    std::ranges::sort(pending_);
  }
  for (const int32_t machine : pending_) shares_.push_back({machine, per_machine});
}

}  // namespace accelplan
