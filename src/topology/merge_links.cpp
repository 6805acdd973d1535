#include "topology/merge_links.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace accelplan {
namespace {

std::pair<int32_t, int32_t> link_ends(const LinkView &link) { return {link.a, link.b}; }

// A maker's own link between devices, rather than a path through PCIe or the network.
bool is_fabric(const Link &link) {
  constexpr LinkType kFabricTypes[] = {LinkType::nvl, LinkType::xgmi,  LinkType::neuron, LinkType::hccs,
                                       LinkType::sio, LinkType::metax, LinkType::roce,   LinkType::ici};
  return std::ranges::find(kFabricTypes, link.type) != std::end(kFabricTypes);
}

bool shows_fabric(const MachineView &machine) { return std::ranges::any_of(machine.links, is_fabric, &LinkView::link); }

// Whether a fabric link that the source does not show is known not to be there.
bool settles_fabric(const MachineView &machine) {
  return !machine.links_assumed && (machine.links_from_driver || shows_fabric(machine));
}

bool is_vague(const Link &link) { return link.type == LinkType::unknown || link.type == LinkType::pcie; }

// Calls visit(a, b, our link, their link) for each pair that either has, until it returns false.
template <typename Visit>
void for_each_pair(std::span<const LinkView> ours, std::span<const LinkView> theirs, const Visit &visit) {
  while (!ours.empty() || !theirs.empty()) {
    const bool has_ours = theirs.empty() || (!ours.empty() && link_ends(ours[0]) <= link_ends(theirs[0]));
    const bool has_theirs = ours.empty() || (!theirs.empty() && link_ends(theirs[0]) <= link_ends(ours[0]));
    const auto [a, b] = link_ends(has_ours ? ours[0] : theirs[0]);
    if (!visit(a, b, has_ours ? ours[0].link : Link{}, has_theirs ? theirs[0].link : Link{})) return;
    ours = ours.subspan(has_ours ? 1 : 0);
    theirs = theirs.subspan(has_theirs ? 1 : 0);
  }
}

// A link that the other source's cards cannot have: its first NVLink where they have none, or too few.
std::optional<std::pair<std::string, std::string>> impossible_nvlink(const MachineView &wired,
                                                                     const MachineView &named) {
  if (wired.links_assumed || !named.devices) return std::nullopt;
  for (const auto &[a, b, link] : wired.links) {
    if (link.type != LinkType::nvl || a < 0 || a >= std::ssize(*named.devices)) continue;
    const Accelerator *card = (*named.devices)[a].accelerator;
    if (card == nullptr || card->link_type.empty()) continue;
    const bool has_nvlink = card->link_type.starts_with("nvlink");
    if (has_nvlink && link.lanes <= card->link_count.value_or(link.lanes)) continue;
    return std::pair(format("{} between devices {} and {}", describe_link(link), a, b),
                     format("{} cards, with {}", card->id, has_nvlink ? "fewer NVLinks" : "no NVLink"));
  }
  return std::nullopt;
}

int link_authority(const MachineView &machine) {
  if (machine.links.empty()) return 0;
  return machine.links_assumed ? 1 : machine.links_from_driver ? 3 : 2;
}

}  // namespace

std::string describe_link(const Link &link) {
  if (link.type == LinkType::nvl && link.lanes > 0) return format("NV{}", link.lanes);
  return format("{}{}", name_of(link.type), link.lanes > 0 ? format(" x{}", link.lanes) : "");
}

void sort_links(std::vector<LinkView> &links) {
  for (LinkView &link : links) {
    if (link.a > link.b) std::swap(link.a, link.b);
  }
  if (!std::ranges::is_sorted(links, {}, link_ends)) std::ranges::stable_sort(links, {}, link_ends);
}

std::optional<Conflict> find_link_conflict(const MachineView &ours, const MachineView &theirs) {
  if (auto found = impossible_nvlink(ours, theirs))
    return Conflict{Fact::links, Fact::cards, found->first, found->second};
  if (auto found = impossible_nvlink(theirs, ours))
    return Conflict{Fact::cards, Fact::links, found->second, found->first};
  if (!settles_fabric(ours) || !settles_fabric(theirs)) return std::nullopt;
  // PCIe classes that we work out from a tree may differ from the driver's.
  const bool compare_paths = ours.links_from_driver && theirs.links_from_driver;
  std::optional<Conflict> conflict;
  for_each_pair(ours.links, theirs.links, [&](int32_t a, int32_t b, const Link &our, const Link &their) {
    if (our.type == LinkType::unknown || their.type == LinkType::unknown) return true;
    // AMD's driver also calls a path of several xGMI hops XGMI, where RCCL lists direct links alone.
    if (!compare_paths && (our.type == LinkType::xgmi || their.type == LinkType::xgmi)) return true;
    const bool compare = is_fabric(our) || is_fabric(their) || (compare_paths && !is_vague(our) && !is_vague(their));
    if (!compare || (our.type == their.type && (our.lanes == their.lanes || our.lanes == 0 || their.lanes == 0))) {
      return true;
    }
    conflict = {Fact::links, Fact::links, format("{} between devices {} and {}", describe_link(our), a, b),
                describe_link(their)};
    return false;
  });
  return conflict;
}

void merge_links(SourcedMachine &ours, SourcedMachine &theirs, std::vector<std::string> &warnings) {
  const bool theirs_lead = link_authority(theirs.machine) > link_authority(ours.machine);
  const SourcedMachine &lead = theirs_lead ? theirs : ours, &other = theirs_lead ? ours : theirs;
  // An instance has its fabric even where a virtual machine's driver does not show it.
  const bool overrules = lead.machine.links_from_driver && !shows_fabric(lead.machine) && other.machine.links_assumed &&
                         other.machine.instance != nullptr && shows_fabric(other.machine);
  if (overrules) {
    warnings.push_back(format("{} shows only PCIe between the devices; the faster links come from {}",
                              lead.source_of(Fact::links), other.source_of(Fact::links)));
  }
  const bool takes_fabric =
      overrules || (lead.machine.links_assumed ? !shows_fabric(lead.machine) : !settles_fabric(lead.machine));
  std::vector<LinkView> links;
  for_each_pair(lead.machine.links, other.machine.links, [&](int32_t a, int32_t b, Link link, const Link &second) {
    if (is_fabric(second) && !is_fabric(link) ? takes_fabric : is_vague(link) && second.type != LinkType::unknown) {
      link = second;
    } else if (link.type == second.type) {
      if (link.lanes == 0) link.lanes = second.lanes;
      if (link.bytes_per_s == 0 && link.lanes == second.lanes) link.bytes_per_s = second.bytes_per_s;
    }
    if (link.type != LinkType::unknown) links.push_back({a, b, link});
    return true;
  });
  MachineView &machine = ours.machine;
  if (machine.nics.empty() || (theirs_lead && !theirs.machine.nics.empty()))
    machine.nics = std::move(theirs.machine.nics);
  ours.sources[static_cast<size_t>(Fact::links)] = &lead.source_of(Fact::links);
  machine.links_assumed = lead.machine.links_assumed;
  machine.links_from_driver = lead.machine.links_from_driver;
  machine.links = std::move(links);
}

}  // namespace accelplan
