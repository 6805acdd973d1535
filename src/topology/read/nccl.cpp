// NCCL's and RCCL's topology files: dumps, and the partial ones that clouds supply.
#include <algorithm>
#include <map>

#include "base/text.hpp"
#include "topology/budget.hpp"
#include "topology/read/cards.hpp"
#include "topology/read/fields.hpp"
#include "topology/read/formats.hpp"
#include "topology/read/links.hpp"
#include "topology/read/xml.hpp"

namespace accelplan {
namespace {

struct NcclHost {
  std::vector<DeviceView> devices;
  std::vector<pugi::xml_node> nodes;  // each device's <pci>
  std::vector<PciNic> nics;
};

// The file has no host bridges, so each <pci> straight under a <cpu> is taken to have its own.
PciPlace nccl_place(pugi::xml_node node) {
  PciPlace place{.host_bridge = node.offset_debug()};
  for (node = node.parent(); node.name() == std::string_view("pci"); node = node.parent()) {
    place.host_bridge = node.offset_debug();
    place.bridges.insert(place.bridges.begin(), place.host_bridge);
  }
  place.locality = parse_integer(attribute(node, "numaid")).value_or(-1);
  return place;
}

std::string nccl_nic_name(pugi::xml_node node) {
  const pugi::xml_node net = (node.child("nic") ? node.child("nic") : node).child("net");
  return std::string(net.attribute("name") ? attribute(net, "name") : attribute(node, "busid"));
}

void gather_nccl_cpu(const Catalog &catalog, const XmlDocument &xml, pugi::xml_node cpu, NcclHost &host) {
  for (pugi::xml_node node = cpu.first_child(); node; node = next_inside(cpu, node)) {
    const std::string_view name = node.name(), kind = attribute(node, "class");
    if (name == "pci" && (node.child("gpu") || kind.starts_with("0x03") || kind.starts_with("0x12"))) {
      DeviceView device{.type = DeviceType::gpu,
                        .numa = parse_index(attribute(cpu, "numaid")),
                        .index = parse_index(attribute(node.child("gpu"), "dev")),
                        .bus_id = parse_bus_id(attribute(node, "busid"))};
      const auto id = [&](const char *key) { return parse_hex(attribute(node, key)).value_or(0); };
      identify_card(catalog, device, {}, {id("vendor"), id("device")});
      host.devices.push_back(std::move(device));
      host.nodes.push_back(node);
    } else if (name == "pci" ? kind.starts_with("0x02") || node.child("nic") : name == "nic" && node.parent() == cpu) {
      host.nics.push_back({nccl_nic_name(node), nccl_place(node)});
    }
    xml.check_count(std::max(host.devices.size(), host.nics.size()), node);
  }
}

// A link's target is another GPU, a switch or the CPU.
std::vector<LinkView> nccl_links(const std::vector<DeviceView> &devices, const std::vector<pugi::xml_node> &nodes,
                                 View &view) {
  constexpr std::string_view kSwitchClass = "0x068000";
  std::map<std::optional<int64_t>, int32_t> by_bus_id;
  for (int32_t i = 0; i < std::ssize(devices); ++i) {
    if (devices[i].bus_id) by_bus_id.emplace(devices[i].bus_id, i);
  }
  LinkCollector links;
  std::vector<int32_t> lanes_to_switches(devices.size());
  for (int32_t from = 0; from < std::ssize(devices); ++from) {
    for (const pugi::xml_node link : nodes[from].child("gpu").children()) {
      const std::string_view kind = link.name();
      if (kind != "nvlink" && kind != "xgmi") continue;
      const int32_t lanes = std::min<int32_t>(parse_index(attribute(link, "count")).value_or(0), kMostLanes);
      if (const auto to = by_bus_id.find(parse_bus_id(attribute(link, "target"))); to != by_bus_id.end()) {
        links.add(from, to->second, {kind == "xgmi" ? LinkType::xgmi : LinkType::nvl, lanes});
      } else if (kind == "nvlink" && attribute(link, "tclass") == kSwitchClass) {
        lanes_to_switches[from] = std::min<int32_t>(lanes_to_switches[from] + lanes, kMostLanes);
      }
    }
  }
  add_switched_links(links, lanes_to_switches);
  return links.finish(view);
}

MachineView nccl_machine(NcclHost host, View &view) {
  const std::vector<int32_t> order = order_devices(host.devices);
  std::vector<pugi::xml_node> nodes(order.size());
  std::vector<PciPlace> places(order.size());
  for (size_t i = 0; i < order.size(); ++i) {
    nodes[order[i]] = host.nodes[i];
    places[order[i]] = nccl_place(host.nodes[i]);
  }
  MachineView machine{.links = nccl_links(host.devices, nodes, view)};
  machine.devices = std::move(host.devices);
  add_pci_paths(machine, places, host.nics, 0);
  return machine;
}

}  // namespace

void read_nccl(const Catalog &catalog, const XmlDocument &xml, View &view) {
  if (xml.root().name() == std::string_view("graphs")) {
    fail_at(xml.location(xml.root()), Status::parse, "unknown_format",
            "this is an NCCL graph, which lists channels and not hardware; NCCL_TOPO_DUMP_FILE writes the topology");
  }
  // A dump from an NVLink domain holds all of its hosts.
  std::vector<NcclHost> hosts;
  std::map<std::string_view, size_t> by_hash;
  for (const pugi::xml_node cpu : xml.root().children("cpu")) {
    const auto [entry, is_new] = by_hash.emplace(attribute(cpu, "host_hash"), hosts.size());
    if (is_new) hosts.emplace_back();
    gather_nccl_cpu(catalog, xml, cpu, hosts[entry->second]);
  }
  ExpansionBudget budget;
  for (NcclHost &host : hosts) {
    if (host.devices.empty()) continue;
    budget.spend_links(
        std::ssize(host.devices) * std::ssize(host.devices) / 2 + std::ssize(host.devices) * std::ssize(host.nics),
        {view.source});
    view.machines.push_back(nccl_machine(std::move(host), view));
  }
  if (view.machines.empty()) {
    fail_at(xml.location(xml.root()), Status::parse, "no_devices",
            "no <pci> has a GPU's class or a <gpu> inside, so the file does not say which are GPUs; "
            "NCCL_TOPO_DUMP_FILE writes a complete one");
  }
}

}  // namespace accelplan
