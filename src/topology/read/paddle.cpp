// The cluster file of Paddle's automatic parallelism.
#include <algorithm>
#include <map>

#include "base/checked.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "topology/budget.hpp"
#include "topology/read/cards.hpp"
#include "topology/read/fields.hpp"
#include "topology/read/formats.hpp"
#include "topology/read/links.hpp"

namespace accelplan {
namespace {

// Global ids count CPUs and NICs too.
struct PaddleIds {
  std::map<int64_t, int32_t> devices, nics;
};

std::optional<int64_t> scaled_if_positive(Node number, double unit) {
  const double value = number.optional_real().value_or(0);
  if (value < 0 || value > 1e6) number.fail_expected("a number from 0 to a million");
  return value > 0 ? std::optional(checked_integer(value * unit)) : std::nullopt;
}

PaddleIds read_paddle_devices(const Catalog &catalog, Node list, MachineView &machine) {
  PaddleIds ids;
  auto &devices = machine.devices.emplace();
  for (const Node node : list.list()) {
    const auto type = type_named<DeviceType>(kDeviceTypeNames, node["type"].text());
    if (!type) node["type"].fail_expected(format("one of {}", join(kDeviceTypeNames, ", ")));
    if (type == DeviceType::cpu || type == DeviceType::unknown) continue;
    auto &of_kind = type == DeviceType::nic ? ids.nics : ids.devices;
    if (!of_kind.emplace(node["global_id"].integer(0), static_cast<int32_t>(of_kind.size())).second) {
      node["global_id"].fail_expected("an id that no other device has");
    }
    check_device_count(std::ssize(of_kind), node.location());
    if (type == DeviceType::nic) {
      machine.nics.push_back({format("nic{}", machine.nics.size())});
      continue;
    }
    DeviceView &device = devices.emplace_back(DeviceView{.type = type,
                                                         .product = std::string(node["model"].text_or("")),
                                                         .memory_bytes = scaled_if_positive(node["memory"], kGiB),
                                                         .index = parse_index(node["local_id"].text_or(""))});
    identify_card(catalog, device, "nvml");
  }
  const std::vector<int32_t> order = order_devices(devices);
  for (auto &[id, place] : ids.devices) place = order[place];
  return ids;
}

// Links to other machines and to CPUs are left out.
void read_paddle_links(Node list, const PaddleIds &ids, MachineView &machine, View &view) {
  const auto find = [](const std::map<int64_t, int32_t> &places, int64_t id) {
    const auto found = places.find(id);
    return found == places.end() ? -1 : found->second;
  };
  for (Nic &nic : machine.nics) nic.links.resize(ids.devices.size());
  LinkCollector links;
  for (const Node node : list.list()) {
    const int64_t source = node["source_global_id"].integer(), target = node["target_global_id"].integer();
    auto link = link_named(node["type"].text_or("UNKNOWN"));
    if (!link) node["type"].fail_expected("a link type such as NVL or PHB");
    link->bytes_per_s = scaled_if_positive(node["bandwidth"], 1e9).value_or(0);
    const int32_t from = find(ids.devices, source), to = find(ids.devices, target);
    const int32_t nic = std::max(find(ids.nics, source), find(ids.nics, target));
    if (from >= 0 && to >= 0) {
      links.add(from, to, *link);
    } else if (nic >= 0 && std::max(from, to) >= 0) {
      machine.nics[nic].links[std::max(from, to)] = link->type;
    }
  }
  machine.links = links.finish(view);
}

}  // namespace

void read_paddle(const Catalog &catalog, Node root, View &view) {
  ExpansionBudget budget;
  for (const Node node : root["machines"].list()) {
    MachineView machine{.name = std::string(node["hostname"].text_or(""))};
    const PaddleIds ids = read_paddle_devices(catalog, node["devices"], machine);
    budget.spend_links(std::ssize(ids.devices) * std::ssize(ids.nics), node.location());
    read_paddle_links(node["links"], ids, machine, view);
    view.machines.push_back(std::move(machine));
  }
}

}  // namespace accelplan
