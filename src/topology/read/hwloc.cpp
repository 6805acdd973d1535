// `lstopo --of xml`, from hwloc 1, 2 and 3.
#include <algorithm>
#include <bit>
#include <map>

#include "base/text.hpp"
#include "base/units.hpp"
#include "topology/read/cards.hpp"
#include "topology/read/fields.hpp"
#include "topology/read/formats.hpp"
#include "topology/read/links.hpp"
#include "topology/read/xml.hpp"

namespace accelplan {
namespace {

struct PciVendor {
  int64_t id, device_class;
  DeviceType type;
};

// Each maker's accelerators, by PCI class. Class 0300 is also that of a server's console, so it is not here for AMD.
constexpr PciVendor kAcceleratorClasses[] = {
    {kNvidiaVendor, 0x0300, DeviceType::gpu}, {kNvidiaVendor, 0x0302, DeviceType::gpu},
    {kAmdVendor, 0x0380, DeviceType::gpu},    {kAmdVendor, 0x1200, DeviceType::gpu},
    {0x8086, 0x0380, DeviceType::gpu},        {0x1da3, 0x1200, DeviceType::hpu},
    {0x19e5, 0x1200, DeviceType::npu},        {0x1d0f, 0x0880, DeviceType::npu},
};

std::string_view info(pugi::xml_node object, const char *name) {
  return attribute(object.find_child_by_attribute("info", "name", name), "value");
}

// "0302 [10de:20b0] [10de:134f] a1".
std::pair<int64_t, PciId> pci_type_of(pugi::xml_node object) {
  const std::string_view text = attribute(object, "pci_type");
  const auto hex = [&](size_t at) { return at < text.size() ? parse_hex(text.substr(at, 4)).value_or(0) : 0; };
  return {hex(0), {hex(6), hex(11)}};
}

// The set bits of a mask such as "0x00000303,,0x0", whose first word is the highest.
std::vector<int32_t> nodes_in(std::string_view mask) {
  constexpr size_t kMostWords = 1024;
  std::vector<int32_t> nodes;
  const auto words = split(mask.substr(mask.size() - std::min(mask.size(), kMostWords * 11)), ',');
  for (size_t i = 0; i < words.size() && nodes.size() < 2; ++i) {
    auto bits = static_cast<uint32_t>(parse_hex(words[words.size() - 1 - i]).value_or(0));
    for (; bits != 0; bits &= bits - 1) nodes.push_back(static_cast<int32_t>(32 * i) + std::countr_zero(bits));
  }
  return nodes;
}

struct HwlocPlace {
  PciPlace pci;
  std::optional<int32_t> numa;
};

HwlocPlace hwloc_place(pugi::xml_node object) {
  HwlocPlace place{{.host_bridge = object.offset_debug()}};
  for (object = object.parent(); object && !object.attribute("cpuset"); object = object.parent()) {
    if (attribute(object, "type") != "Bridge") continue;
    if (attribute(object, "bridge_type").starts_with('0')) {
      place.pci.host_bridge = object.offset_debug();
    } else {
      place.pci.bridges.insert(place.pci.bridges.begin(), object.offset_debug());
    }
  }
  // What hangs on the machine itself is near no node in particular.
  const std::vector<int32_t> nodes = nodes_in(attribute(object, "nodeset"));
  const bool is_anywhere = nodes.size() > 1 && attribute(object, "type") == "Machine";
  if (!nodes.empty() && !is_anywhere) place.numa = nodes[0];
  place.pci.locality = is_anywhere ? -place.pci.host_bridge : place.numa.value_or(0);
  return place;
}

// Reads what the drivers say in the OS devices below a PCI device. False when none of them computes.
bool read_os_devices(pugi::xml_node pci, DeviceView &device) {
  bool computes = false;
  for (const pugi::xml_node os : pci.children("object")) {
    const std::string_view name = attribute(os, "name");
    const auto index = name.starts_with("nvml") ? index_after("nvml", name) : index_after("rsmi", name);
    if (!index && !index_after("cuda", name) && !index_after("ze", name)) {
      if (info(os, "OpenCLDeviceType") != "GPU") continue;
    }
    computes = true;
    if (index) device.index = index;
    if (index || device.product.empty()) device.product = info(os, "GPUModel");
    if (const auto uuid = info(os, "NVIDIAUUID"); !uuid.empty()) device.uuid = uuid;
    if (const auto bytes = parse_memory(info(os, "RSMIVRAMSize"), kKiB); bytes > 0) device.memory_bytes = bytes;
  }
  return computes;
}

std::optional<DeviceView> hwloc_device(const Catalog &catalog, pugi::xml_node pci) {
  const auto [device_class, id] = pci_type_of(pci);
  DeviceView device{.type = DeviceType::gpu, .bus_id = parse_bus_id(attribute(pci, "pci_busid"))};
  bool is_accelerator = read_os_devices(pci, device);
  for (const PciVendor &vendor : kAcceleratorClasses) {
    if (vendor.id != id.vendor || vendor.device_class != device_class) continue;
    device.type = vendor.type;
    is_accelerator = true;
  }
  if (!is_accelerator && device_class != 0x0300) return std::nullopt;
  identify_card(catalog, device, id.vendor == kAmdVendor ? "rocm" : "nvml", id);
  if (!is_accelerator && device.accelerator == nullptr) return std::nullopt;
  if (device.product.empty() && device.accelerator == nullptr) device.product = info(pci, "PCIDevice");
  return device;
}

// As nvidia-smi does, this counts the NICs that have RDMA.
std::optional<std::string> rdma_nic_name(pugi::xml_node pci) {
  constexpr int64_t kInfiniBand = 0x0207;
  const int64_t device_class = pci_type_of(pci).first;
  if (device_class >> 8 != 0x02) return std::nullopt;
  for (const pugi::xml_node os : pci.children("object")) {
    if (!info(os, "NodeGUID").empty()) return std::string(attribute(os, "name"));
  }
  return device_class == kInfiniBand ? std::optional(std::string(attribute(pci, "pci_busid"))) : std::nullopt;
}

// hwloc counts 20,000 MB/s for a lane of the first NVLink, 25,000 for later ones and 50,000 for the fifth.
int32_t nvlink_lanes(int64_t megabytes_per_s) {
  constexpr int64_t kLanesOfACard = 18;
  const int64_t lanes = megabytes_per_s / (megabytes_per_s % 25'000 == 0 ? 25'000 : 20'000);
  return static_cast<int32_t>(lanes > kLanesOfACard ? std::min(lanes / 2, 4 * kLanesOfACard) : lanes);
}

std::vector<std::string_view> words_of(pugi::xml_node distances, const char *name) {
  std::vector<std::string_view> words;
  for (const pugi::xml_node part : distances.children(name)) {
    for (const std::string_view word : split_words(part.child_value())) words.push_back(word);
  }
  return words;
}

using DevicesByObject = std::map<std::string_view, int32_t>;  // by the gp_index of its PCI and OS devices

// The matrix covers GPUs, and perhaps NVSwitches (PCI devices) and CPUs.
void read_bandwidths(const XmlDocument &xml, pugi::xml_node distances, const DevicesByObject &objects, size_t count,
                     LinkCollector &links) {
  const bool is_nvlink = attribute(distances, "name") == "NVLinkBandwidth";
  const auto ids = words_of(distances, "indexes"), values = words_of(distances, "u64values");
  if (values.size() != ids.size() * ids.size()) {
    fail_at(xml.location(distances), Status::parse, "syntax", "{} has {} values for {} objects",
            attribute(distances, "name"), values.size(), ids.size());
  }
  std::vector<int32_t> devices, lanes_to_switches(count);
  for (const std::string_view id : ids) {
    const auto found = objects.find(id.substr(id.find(':') + 1));
    devices.push_back(found == objects.end() ? -1 : found->second);
  }
  for (size_t from = 0; from < ids.size(); ++from) {
    if (devices[from] < 0) continue;
    int64_t to_switches = 0;
    for (size_t to = 0; to < ids.size(); ++to) {
      const int64_t speed = parse_index(values[from * ids.size() + to]).value_or(0);
      if (speed > 0 && devices[to] >= 0) {
        links.add(devices[from], devices[to],
                  is_nvlink ? Link{LinkType::nvl, nvlink_lanes(speed)} : Link{LinkType::xgmi});
      } else if (ids[to].starts_with("PCIDev:")) {
        to_switches += speed;
      }
    }
    if (is_nvlink) lanes_to_switches[devices[from]] = nvlink_lanes(to_switches);
  }
  add_switched_links(links, lanes_to_switches);
}

}  // namespace

void read_hwloc(const Catalog &catalog, const XmlDocument &xml, View &view) {
  const pugi::xml_node root = xml.root();
  MachineView &machine = view.machines.emplace_back();
  machine.name = info(root.child("object"), "HostName");
  if (machine.name.empty()) machine.name = info(root, "HostName");

  auto &devices = machine.devices.emplace();
  std::vector<pugi::xml_node> nodes;
  std::vector<PciNic> nics;
  bool has_pci = false;
  for (pugi::xml_node node = root.first_child(); node; node = next_inside(root, node)) {
    if (attribute(node, "type") != "PCIDev") continue;
    has_pci = true;
    if (auto device = hwloc_device(catalog, node)) {
      devices.push_back(std::move(*device));
      nodes.push_back(node);
    } else if (auto name = rdma_nic_name(node)) {
      nics.push_back({std::move(*name), hwloc_place(node).pci});
    }
    xml.check_count(std::max(devices.size(), nics.size()), node);
  }
  if (!has_pci) {
    machine.devices.reset();
    view.warnings.push_back(format("{}: there are no PCI devices in it; run lstopo without --no-io", view.source));
    return;
  }

  const std::vector<int32_t> order = order_devices(devices);
  std::vector<PciPlace> places(order.size());
  DevicesByObject objects;
  for (size_t i = 0; i < order.size(); ++i) {
    HwlocPlace place = hwloc_place(nodes[i]);
    devices[order[i]].numa = place.numa;
    places[order[i]] = std::move(place.pci);
    objects.emplace(attribute(nodes[i], "gp_index"), order[i]);
    for (const pugi::xml_node os : nodes[i].children("object")) objects.emplace(attribute(os, "gp_index"), order[i]);
  }
  LinkCollector links;
  for (const char *name : {"NVLinkBandwidth", "XGMIBandwidth"}) {
    if (const auto found = root.find_child_by_attribute("name", name)) {
      read_bandwidths(xml, found, objects, devices.size(), links);
    }
  }
  machine.links = links.finish(view);
  // A switch is two levels of bridge: its upstream port, and a downstream port for each device.
  add_pci_paths(machine, places, nics, 1);
}

}  // namespace accelplan
