#include "topology/read/links.hpp"

#include <algorithm>
#include <tuple>

#include "base/text.hpp"
#include "topology/merge_machine.hpp"
#include "topology/read/fields.hpp"

namespace accelplan {
namespace {

auto strength(const Link &link) {
  constexpr LinkType kSlowestFirst[] = {LinkType::net, LinkType::sys, LinkType::pcie, LinkType::node, LinkType::phb,
                                        LinkType::pxb, LinkType::pib, LinkType::pix,  LinkType::nvb,  LinkType::hccs};
  return std::tuple(std::ranges::find(kSlowestFirst, link.type) - kSlowestFirst, link.lanes, link.bytes_per_s);
}

std::pair<int32_t, int32_t> ends(const LinkView &link) { return {link.a, link.b}; }

}  // namespace

std::optional<Link> link_named(std::string_view word) {
  constexpr std::pair<std::string_view, LinkType> kSynonyms[] = {
      {"SOC", LinkType::sys}, {"PSB", LinkType::pix},    {"HCCS_SW", LinkType::hccs}, {"MX", LinkType::metax},
      {"ETH", LinkType::net}, {"NA", LinkType::unknown}, {"N/A", LinkType::unknown},
  };
  constexpr int32_t kMostPrintedLanes = 99;
  if (const auto lanes = index_after("NV", word)) {
    return *lanes > 0 && *lanes <= kMostPrintedLanes ? std::optional(Link{LinkType::nvl, *lanes}) : std::nullopt;
  }
  if (const auto type = type_named<LinkType>(kLinkTypeNames, word)) return Link{*type};
  for (const auto &[synonym, type] : kSynonyms) {
    if (synonym == word) return Link{type};
  }
  return std::nullopt;
}

void LinkCollector::add(int32_t from, int32_t to, Link link) {
  if (from != to && link.type != LinkType::unknown) links_.push_back({std::min(from, to), std::max(from, to), link});
}

std::vector<LinkView> LinkCollector::finish(View &view) {
  std::ranges::sort(links_, {}, [](const LinkView &link) { return std::pair(ends(link), strength(link.link)); });
  std::vector<LinkView> kept;
  std::string first_difference;
  int64_t differences = 0;
  for (const LinkView &link : links_) {
    if (kept.empty() || ends(kept.back()) != ends(link)) {
      kept.push_back(link);
    } else if (kept.back().link != link.link && ++differences == 1) {
      first_difference = format("the link between devices {} and {} is {} one way and {} the other", link.a, link.b,
                                describe_link(link.link), describe_link(kept.back().link));
    }
  }
  if (differences > 0) {
    view.warnings.push_back(format("{}: {}{}; the weaker direction counts", view.source, first_difference,
                                   differences > 1 ? format(", and {} more differ", differences - 1) : ""));
  }
  return kept;
}

LinkType pci_path(const PciPlace &a, const PciPlace &b, size_t own_bridges) {
  if (a.locality != b.locality) return LinkType::sys;
  if (a.host_bridge != b.host_bridge) return LinkType::node;
  const auto shared = static_cast<size_t>(std::ranges::mismatch(a.bridges, b.bridges).in1 - a.bridges.begin());
  if (shared == 0) return LinkType::phb;
  return std::max(a.bridges.size(), b.bridges.size()) - shared <= own_bridges ? LinkType::pix : LinkType::pxb;
}

void add_pci_paths(MachineView &machine, const std::vector<PciPlace> &places, const std::vector<PciNic> &nics,
                   size_t own_bridges) {
  std::vector<LinkView> all;
  auto known = machine.links.begin();
  for (int32_t a = 0; a < std::ssize(places); ++a) {
    for (int32_t b = a + 1; b < std::ssize(places); ++b) {
      const bool is_known = known != machine.links.end() && ends(*known) == std::pair(a, b);
      all.push_back(is_known ? *known++ : LinkView{a, b, {pci_path(places[a], places[b], own_bridges)}});
    }
  }
  machine.links = std::move(all);
  for (const PciNic &nic : nics) {
    Nic &added = machine.nics.emplace_back(Nic{nic.name});
    for (const PciPlace &place : places) added.links.push_back(pci_path(place, nic.place, own_bridges));
  }
}

void add_switched_links(LinkCollector &links, const std::vector<int32_t> &lanes_to_switches) {
  for (int32_t a = 0; a < std::ssize(lanes_to_switches); ++a) {
    for (int32_t b = a + 1; b < std::ssize(lanes_to_switches); ++b) {
      const int32_t lanes = std::min(lanes_to_switches[a], lanes_to_switches[b]);
      if (lanes > 0) links.add(a, b, {LinkType::nvl, lanes});
    }
  }
}

}  // namespace accelplan
