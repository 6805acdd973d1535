#include <algorithm>

#include "base/document.hpp"
#include "base/limits.hpp"
#include "base/suggest.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "mesh/saved.hpp"
#include "topology/budget.hpp"
#include "topology/saved.hpp"

namespace accelplan {
namespace {

template <typename Type, size_t Count>
Type saved_type(Node node, const std::array<std::string_view, Count> &names) {
  const std::string_view text = node.text();
  const auto found =
      std::ranges::find_if(names, [&](std::string_view name) { return equal_ignoring_case(name, text); });
  if (found == names.end()) node.fail_expected("one of " + join(names, ", "));
  return static_cast<Type>(found - names.begin());
}

// A number of bytes, or a size with a unit.
std::optional<int64_t> saved_size(Node node, int64_t least) {
  const auto size = node.is(NodeKind::string) ? parse_size(node.text()) : std::nullopt;
  return size >= least ? size : node.optional_integer(least);
}

// Places the catalog's error at the name that caused it.
template <typename LookUp>
auto look_up_saved_name(Node node, const LookUp &look_up) -> decltype(&look_up("")) {
  try {
    return node ? &look_up(node.text()) : nullptr;
  } catch (const Error &error) {
    throw error.at(node.location());
  }
}

DeviceView read_saved_device(const Catalog &catalog, Node node) {
  node.object().allow_keys({"type", "accelerator", "product", "vendor", "target", "shares_host_memory", "memory_bytes",
                            "usable_bytes", "usable_is_estimate", "numa", "slices"});
  DeviceView device;
  if (node["type"]) device.type = saved_type<DeviceType>(node["type"], kDeviceTypeNames);
  device.accelerator = look_up_saved_name(
      node["accelerator"], [&](std::string_view name) -> const Accelerator & { return catalog.accelerator(name); });
  device.product = node["product"].text_or("");
  device.vendor = node["vendor"].text_or("");
  device.target = node["target"].text_or("");
  device.shares_host_memory = node["shares_host_memory"].boolean_or(false);
  device.memory_bytes = saved_size(node["memory_bytes"], 1);
  device.usable_bytes = saved_size(node["usable_bytes"], 1);
  if (device.memory_bytes && device.usable_bytes > device.memory_bytes) {
    node["usable_bytes"].fail_expected("at most \"memory_bytes\", or left out");
  }
  device.usable_is_estimate = node["usable_is_estimate"].boolean_or(false);
  if (node["numa"]) device.numa = static_cast<int32_t>(node["numa"].integer(0, INT32_MAX));
  if (node["slices"].list().size() > kMostSlicesOfCard)
    node["slices"].fail_expected(format("at most {} slices", kMostSlicesOfCard));
  for (const Node slice : node["slices"]) {
    slice.object().allow_keys({"profile", "usable_bytes"});
    device.slices.push_back(
        {.profile = std::string(slice["profile"].text()), .memory_bytes = saved_size(slice["usable_bytes"], 1)});
  }
  return device;
}

void check_entry_per_device(Node list, int64_t devices) {
  if (list.list() && list.size() != devices) {
    fail_at(list.location(), Status::parse, "bad_value", "{} must have an entry for each of {} devices, not {}",
            quote(list.key()), devices, list.size());
  }
}

MachineView read_saved_layout(const Catalog &catalog, Node node, ExpansionBudget &budget) {
  node.object().allow_keys({"devices", "nics", "links"});
  MachineView layout;
  const int64_t count = node["devices"].list().size();
  check_machine_size(count, node.location());
  layout.devices.emplace();
  for (const Node device : node["devices"]) layout.devices->push_back(read_saved_device(catalog, device));
  for (const Node link : node["links"].list()) {
    link.object().allow_keys({"a", "b", "type", "lanes", "bytes_per_s"});
    const auto a = static_cast<int32_t>(link["a"].integer(0, count - 1));
    const auto b = static_cast<int32_t>(link["b"].integer(0, count - 1));
    if (a == b) link["b"].fail_expected("another device than \"a\"");
    layout.links.push_back({std::min(a, b),
                            std::max(a, b),
                            {saved_type<LinkType>(link["type"], kLinkTypeNames),
                             static_cast<int32_t>(link["lanes"].optional_integer(0, kMostLanes).value_or(0)),
                             link["bytes_per_s"].optional_integer(0).value_or(0)}});
  }
  for (const Node entry : node["nics"].list()) {
    entry.object().allow_keys({"name", "links"});
    check_entry_per_device(entry["links"], count);
    budget.spend_links(count, entry.location());
    Nic &nic = layout.nics.emplace_back(Nic{std::string(entry["name"].text())});
    for (const Node type : entry["links"]) nic.links.push_back(saved_type<LinkType>(type, kLinkTypeNames));
    nic.links.resize(count);
  }
  return layout;
}

void read_saved_state(Node node, std::vector<DeviceView> &devices) {
  const auto each_device = [&](std::string_view key, const auto &read) {
    check_entry_per_device(node[key], std::ssize(devices));
    auto device = devices.begin();
    for (const Node entry : node[key]) read(*device++, entry);
  };
  int64_t least = 0;
  each_device("indices", [&](DeviceView &device, Node index) {
    if (!index) return;
    device.index = static_cast<int32_t>(index.integer(least, limits::kDevicesPerMachine - 1));
    least = *device.index + 1;
  });
  each_device("uuids", [](DeviceView &device, Node uuid) { device.uuid = uuid.text_or(""); });
  each_device("used_bytes", [](DeviceView &device, Node used) { device.used_bytes = saved_size(used, 0); });
  each_device("allocated", [](DeviceView &device, Node allocated) { device.allocated = allocated.boolean_or(false); });
  each_device("tenancies", [](DeviceView &device, Node tenancy) {
    tenancy.object().allow_keys({"tenants", "is_guess"});
    if (!device.allocated) return;
    device.tenancy.is_guess = tenancy["is_guess"].boolean_or(false);
    for (const Node names : tenancy["tenants"].list()) {
      Tenant &tenant = device.tenancy.tenants.emplace_back();
      for (const Node name : names.list()) tenant.names.emplace_back(name.text());
    }
  });
  const auto each_slice = [&](std::string_view key, const auto &read) {
    each_device(key, [&](DeviceView &device, Node list) {
      if (list.list().size() > std::ssize(device.slices)) list.fail_expected("no longer than the device's slices");
      auto slice = device.slices.begin();
      for (const Node entry : list) read(*slice++, entry);
    });
  };
  each_slice("slice_uuids", [](SliceView &slice, Node uuid) { slice.uuid = uuid.text_or(""); });
  each_slice("slice_used_bytes", [](SliceView &slice, Node used) { slice.used_bytes = saved_size(used, 0); });
}

}  // namespace

bool looks_like_saved_topology(std::string_view bytes) {
  bytes = trim(bytes);
  if (!bytes.starts_with('{') && !bytes.starts_with("//") && !bytes.starts_with("/*")) return false;
  return contains(bytes, "\"accelplan.topology") || (contains(bytes, "\"layouts\"") && contains(bytes, "\"machines\""));
}

View read_saved_topology(const Catalog &catalog, std::string_view bytes, std::string_view source) {
  const Document document = Document::from_json(bytes, source);
  const Node root = document.root().object();
  if (root["schema"]) check_schema(root, "topology", 1);
  root.allow_keys({"schema", "layouts", "machines", "meshes", "warnings"});

  ExpansionBudget budget;
  std::vector<MachineView> layouts;
  for (const Node layout : root["layouts"].list()) layouts.push_back(read_saved_layout(catalog, layout, budget));
  const auto layout_index = [&](Node machine) {
    if (layouts.empty()) root["layouts"].fail_expected("a list with a layout for the machines");
    return layouts.size() == 1 && !machine["layout"] ? 0 : machine["layout"].integer(0, std::ssize(layouts) - 1);
  };
  const Node machines = root["machines"].list();
  if (!machines) machines.fail_expected("a list");
  int64_t device_count = 0;
  std::vector<int64_t> users(layouts.size());
  for (const Node machine : machines) {
    const int64_t layout = layout_index(machine.object());
    ++users[layout];
    device_count += std::ssize(*layouts[layout].devices);
  }
  check_topology_size(machines.size(), device_count, machines.location());
  for (size_t i = 0; i < layouts.size(); ++i) budget.spend_copies(layouts[i], users[i], machines.location());

  View view{.source = std::string(source)};
  view.machines.reserve(machines.size());
  std::vector<std::optional<int64_t>> first_users(layouts.size());
  for (const Node node : machines) {
    node.allow_keys({"name", "layout", "path", "instance", "schedulable", "partitions", "indices", "uuids",
                     "used_bytes", "allocated", "tenancies", "slice_uuids", "slice_used_bytes", "host_memory_bytes"});
    const int64_t layout = layout_index(node);
    MachineView &machine = view.machines.emplace_back();
    machine.name = node["name"].text_or("");
    for (const Node domain : node["path"].list()) machine.path.emplace_back(domain.text());
    machine.instance = look_up_saved_name(
        node["instance"], [&](std::string_view name) -> const Instance & { return catalog.instance(name); });
    machine.schedulable = node["schedulable"].boolean_or(true);
    for (const Node partition : node["partitions"].list()) machine.partitions.emplace_back(partition.text());
    machine.host_memory_bytes = saved_size(node["host_memory_bytes"], 1);
    machine.is_partial = node["indices"].size() > 0;
    machine.devices = layouts[layout].devices;
    read_saved_state(node, *machine.devices);
    machine.links_of = first_users[layout];
    if (machine.links_of) continue;
    first_users[layout] = std::ssize(view.machines) - 1;
    machine.links = std::move(layouts[layout].links);
    machine.nics = std::move(layouts[layout].nics);
  }
  view.meshes = read_named_meshes(root["meshes"], device_count);
  for (const Node warning : root["warnings"].list()) view.warnings.emplace_back(warning.text());
  return view;
}

}  // namespace accelplan
