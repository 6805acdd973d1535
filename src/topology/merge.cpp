#include "topology/merge.hpp"

#include <algorithm>
#include <unordered_map>

#include "base/text.hpp"
#include "topology/budget.hpp"
#include "topology/merge_machine.hpp"

namespace accelplan {
namespace {

[[noreturn]] void fail_conflict(const SourcedMachine &ours, const SourcedMachine &theirs, const Conflict &conflict) {
  const std::string &name = ours.machine.name;
  fail(Status::invalid_argument, "contradiction", "the descriptions disagree{}: {} has {}, but {} has {}",
       name.empty() ? "" : " about " + quote(name), ours.source_of(conflict.our_fact), conflict.ours,
       theirs.source_of(conflict.their_fact), conflict.theirs);
}

bool gives_devices(const MachineView &machine) { return machine.devices.has_value(); }

// Drops what is true of one machine at one time. False when there was none of that.
bool forget_identity(MachineView &machine) {
  if (!machine.devices) return false;
  bool had_any = false;
  for (DeviceView &device : *machine.devices) {
    had_any |= !device.uuid.empty() || device.used_bytes || device.allocated || !device.fault.empty();
    device.fault.clear();
    device.mapped_bytes.reset();
    device.uuid.clear();
    device.used_bytes.reset();
    device.allocated = false;
    for (SliceView &slice : device.slices) {
      slice.uuid.clear();
      slice.used_bytes.reset();
    }
  }
  return had_any;
}

class Merger {
 public:
  explicit Merger(std::vector<std::string> &warnings) : warnings_(warnings) {}

  void add_named(View &view) {
    index_names();
    const size_t known = machines_.size();
    if (known == 0) machines_.reserve(view.machines.size());
    const bool adds_devices = std::ranges::any_of(view.machines, gives_devices);
    bool shares_a_machine = false;
    for (MachineView &machine : view.machines) {
      const auto same = index_of(machine.name);
      SourcedMachine added(std::move(machine), view.source);
      shares_a_machine |= same.has_value();
      if (same) {
        merge_or_fail(machines_[*same], std::move(added));
      } else {
        machines_.push_back(std::move(added));
      }
    }
    if (known > 0 && !shares_a_machine && adds_devices != has_devices_) {
      warnings_.push_back(
          format("{} and {} name no machine in common", machines_[0].source_of(Fact::path), view.source));
    }
    has_devices_ |= adds_devices;
    view.machines = {};
  }

  // Several unnamed machines, as in "4xp5.48xlarge", are the ones that they can be, in order.
  void add_unnamed(View &view) {
    if (machines_.empty()) return add_named(view);
    size_t matched = 0;
    for (SourcedMachine &machine : machines_) {
      const SourcedMachine next(view.machines[std::min(matched, view.machines.size() - 1)], view.source);
      if (find_conflict(machine.machine, next.machine)) continue;
      if (matched++ < view.machines.size()) merge_machine(machine, next, warnings_);
    }
    if (matched == 0) fail_unmatched({view.machines[0], view.source});
    if (matched != view.machines.size()) {
      fail(Status::invalid_argument, "contradiction",
           "the descriptions disagree: {} has {} such machines, but {} has {}", machines_[0].source_of(Fact::count),
           matched, view.source, view.machines.size());
    }
  }

  // Descriptions that agree are of one kind of machine. A cluster may have several kinds.
  void add_description(View &view) {
    SourcedMachine added(std::move(view.machines[0]), view.source);
    const auto kind = std::ranges::find_if(kinds_, [&](const SourcedMachine &known) {
      return machines_.size() <= 1 || !find_conflict(known.machine, added.machine);
    });
    if (kind != kinds_.end()) return merge_or_fail(*kind, std::move(added));
    kinds_.push_back(std::move(added));
    if (kinds_.size() > kMostKinds) {
      fail_at({view.source}, Status::limit, "too_large", "the descriptions describe more than {} kinds of machine",
              kMostKinds);
    }
  }

  std::vector<MachineView> finish() {
    if (machines_.empty()) std::swap(machines_, kinds_);
    std::vector<bool> described(machines_.size());
    for (SourcedMachine &kind : kinds_) describe(std::move(kind), described);
    std::vector<MachineView> machines;
    machines.reserve(machines_.size());
    for (SourcedMachine &machine : machines_) machines.push_back(std::move(machine.machine));
    return machines;
  }

 private:
  static constexpr size_t kMostKinds = 64;

  // Put off until another view names machines, which most never do.
  void index_names() {
    for (; indexed_ < machines_.size(); ++indexed_) {
      const std::string &name = machines_[indexed_].machine.name;
      if (!name.empty()) by_name_.emplace(name, indexed_);
      if (contains(name, ".")) by_host_.emplace(name.substr(0, name.find('.')), indexed_);
    }
  }

  // One tool may give a host's full name and another its first part.
  std::optional<size_t> index_of(const std::string &name) const {
    if (name.empty() || by_name_.empty()) return std::nullopt;
    if (const auto found = by_name_.find(name); found != by_name_.end()) return found->second;
    const auto &names = contains(name, ".") ? by_name_ : by_host_;
    const auto found = names.find(name.substr(0, name.find('.')));
    return found != names.end() ? std::optional(found->second) : std::nullopt;
  }

  void merge_or_fail(SourcedMachine &ours, SourcedMachine theirs) {
    if (const auto conflict = find_conflict(ours.machine, theirs.machine)) fail_conflict(ours, theirs, *conflict);
    merge_machine(ours, std::move(theirs), warnings_);
  }

  // Names the machine that came nearest.
  [[noreturn]] void fail_unmatched(const SourcedMachine &kind) const {
    const SourcedMachine *nearest = &machines_.front();
    std::optional<Conflict> slightest;
    for (const SourcedMachine &machine : machines_) {
      auto conflict = find_conflict(machine.machine, kind.machine);
      if (!conflict || (slightest && conflict->our_fact <= slightest->our_fact)) continue;
      nearest = &machine;
      slightest = std::move(conflict);
    }
    fail_conflict(*nearest, kind,
                  slightest.value_or(Conflict{Fact::count, Fact::count, "one kind of machine", "another"}));
  }

  void describe(SourcedMachine kind, std::vector<bool> &described) {
    std::vector<size_t> targets;
    for (size_t i = 0; i < machines_.size(); ++i) {
      if (!described[i] && !find_conflict(machines_[i].machine, kind.machine)) targets.push_back(i);
    }
    if (targets.empty()) fail_unmatched(kind);
    const std::string &source = kind.source_of(Fact::memory);
    if (targets.size() > 1 && forget_identity(kind.machine)) {
      warnings_.push_back(format("{} names no machine and fits {}, so its UUIDs and memory in use are left out", source,
                                 format_count(std::ssize(targets))));
    }
    const int64_t devices = kind.machine.devices ? std::ssize(*kind.machine.devices) : 0;
    budget_.spend_copies(kind.machine, std::ssize(targets), {source});

    // Machines that have no links of their own share those of the first such.
    std::optional<int64_t> first_bare;
    SourcedMachine unwired = kind;
    unwired.machine.links = {};
    unwired.machine.nics = {};
    for (const size_t i : targets) {
      MachineView &machine = machines_[i].machine;
      const bool is_bare = machine.links.empty() && machine.nics.empty() && !may_be_renumbered(machine);
      if (is_bare && first_bare) {
        merge_machine(machines_[i], unwired, warnings_);
        machine.links_of = first_bare;
      } else {
        budget_.spend_links(std::ssize(kind.machine.links) + devices * std::ssize(kind.machine.nics), {source});
        merge_machine(machines_[i], kind, warnings_);
        if (is_bare && !kind.machine.links.empty()) first_bare = static_cast<int64_t>(i);
      }
      described[i] = true;
    }
  }

  static bool may_be_renumbered(const MachineView &machine) {
    return machine.devices && !machine.devices->empty() && machine.devices->front().bus_id;
  }

  std::vector<std::string> &warnings_;
  std::vector<SourcedMachine> machines_, kinds_;
  std::unordered_map<std::string, size_t> by_name_, by_host_;
  size_t indexed_ = 0;
  bool has_devices_ = false;
  ExpansionBudget budget_;
};

}  // namespace

View merge_views(std::vector<View> views) {
  if (views.size() == 1) return std::move(views[0]);
  View merged;
  std::vector<View *> unnamed, descriptions;
  Merger merger(merged.warnings);
  for (View &view : views) {
    merged.source += format("{}{}", merged.source.empty() ? "" : " and ", view.source);
    std::ranges::move(view.warnings, std::back_inserter(merged.warnings));
    if (view.machines.empty()) continue;
    if (std::ranges::all_of(view.machines, [](const MachineView &machine) { return machine.name.empty(); })) {
      (view.machines.size() == 1 ? descriptions : unnamed).push_back(&view);
    } else {
      merger.add_named(view);
    }
  }
  for (View *view : unnamed) merger.add_unnamed(*view);
  for (View *view : descriptions) merger.add_description(*view);
  merged.machines = merger.finish();
  return merged;
}

}  // namespace accelplan
