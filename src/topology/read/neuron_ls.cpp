// `neuron-ls` and `neuron-ls -j`.
#include <algorithm>

#include "base/text.hpp"
#include "base/units.hpp"
#include "topology/read/cards.hpp"
#include "topology/read/fields.hpp"
#include "topology/read/formats.hpp"
#include "topology/read/links.hpp"

namespace accelplan {
namespace {

struct NeuronChips {
  std::vector<DeviceView> devices;
  std::vector<std::pair<int32_t, int32_t>> neighbours;  // by the tool's indexes
  std::string_view instance_type;
};

// Instances of one family have the same chip, and "trn2n" is of the family "trn2".
const Accelerator *chip_of_family(const Catalog &catalog, std::string_view instance_type) {
  const size_t digit = instance_type.find_first_of("0123456789");
  if (digit == std::string_view::npos) return nullptr;
  const std::string family = format("{}.", instance_type.substr(0, digit + 1));
  const auto instances = catalog.instances();
  const auto found = std::ranges::find_if(instances, [&](const Instance &i) { return i.id.starts_with(family); });
  return found == instances.end() ? nullptr : found->accelerator;
}

void fill_neuron_view(const Catalog &catalog, NeuronChips chips, View &view) {
  MachineView &machine = view.machines.emplace_back();
  order_devices(chips.devices);
  const Instance *instance = catalog.find_instance(chips.instance_type);
  // A container may be given only some of the instance's chips.
  if (instance != nullptr && instance->devices == std::ssize(chips.devices)) machine.instance = instance;
  const Accelerator *chip = instance != nullptr ? instance->accelerator : chip_of_family(catalog, chips.instance_type);
  for (DeviceView &device : chips.devices) device.accelerator = chip;

  const auto place_of = [&](int32_t index) {
    const auto found = std::ranges::lower_bound(chips.devices, index, {}, &DeviceView::index);
    const bool is_listed = found != chips.devices.end() && found->index == index;
    return is_listed ? static_cast<int32_t>(found - chips.devices.begin()) : -1;
  };
  LinkCollector links;
  for (const auto &[from, to] : chips.neighbours) {
    if (place_of(to) >= 0) links.add(place_of(from), place_of(to), {LinkType::neuron});
  }
  machine.links = links.finish(view);
  machine.devices = std::move(chips.devices);
  warn_of_renumbering(view);
}

std::string_view instance_type_above(const Paste &paste, size_t line) {
  constexpr std::string_view kKey = "instance-type:";
  constexpr size_t kFarthest = 10;
  for (size_t back = 1; back <= std::min(line, kFarthest); ++back) {
    const std::string_view text = trim(paste.lines[line - back]);
    if (text.starts_with(kKey)) return trim(text.substr(kKey.size()));
  }
  return {};
}

// Each heading takes two rows.
void read_neuron_rows(Paste &paste, std::span<const TableRow> rows) {
  const auto &headings = rows[1].cells;
  NeuronChips chips{.instance_type = instance_type_above(paste, rows[0].line)};
  for (const TableRow &row : rows.subspan(2)) {
    if (row.cells[0] == "NEURON") break;
    const auto index = parse_index(row.cells[0]);
    if (!index) continue;  // one more process on the device above
    if (row.cells.size() < headings.size()) paste.refuse(row.line, "the table is cut off or wrapped in this row");
    const auto cell = [&](std::string_view heading) {
      const auto column = static_cast<size_t>(std::ranges::find(headings, heading) - headings.begin());
      return column < headings.size() ? row.cells[column] : std::string_view();
    };
    check_device_count(std::ssize(chips.devices) + 1, paste.at(row.line));
    chips.devices.push_back({.type = DeviceType::npu,
                             .memory_bytes = read_memory(cell("MEMORY"), kGiB, paste.at(row.line)),
                             .numa = parse_index(cell("NODE")),
                             .index = index,
                             .bus_id = parse_bus_id(cell("BDF"))});
    for (const std::string_view neighbour : split(cell("DEVICES"), ',')) {
      if (const auto other = parse_index(trim(neighbour))) chips.neighbours.emplace_back(*index, *other);
    }
  }
  if (chips.devices.empty()) paste.refuse(rows[0].line, "the table is cut off: no device follows its headings");
  fill_neuron_view(paste.catalog, std::move(chips), paste.add_view(rows[0].line));
}

}  // namespace

void read_neuron_tables(Paste &paste, std::span<const Table> tables) {
  for (const Table &table : tables) {
    for (std::span<const TableRow> rows = table; rows.size() > 1; rows = rows.subspan(1)) {
      if (rows[0].cells[0] == "NEURON" && rows[1].cells[0] == "DEVICE") read_neuron_rows(paste, rows);
    }
  }
}

void read_neuron_json(const Catalog &catalog, Node root, View &view) {
  NeuronChips chips;
  Node list = root;
  if (root.is(NodeKind::object)) {  // some releases wrap the list
    chips.instance_type = root["instance_type"].text_or("");
    for (const Node member : root) {
      if (member.is(NodeKind::list)) list = member;
    }
  }
  check_device_count(list.list().size(), list.location());
  for (const Node chip : list) {
    const auto index = static_cast<int32_t>(chip["neuron_device"].integer(0, INT32_MAX));
    chips.instance_type = chip["instance_type"].text_or(chips.instance_type);
    chips.devices.push_back({.type = DeviceType::npu,
                             .memory_bytes = chip["memory_size"].optional_integer(1),
                             .numa = parse_index(chip["numa_node"].text_or("")),
                             .index = index,
                             .bus_id = parse_bus_id(chip["bdf"].text_or(""))});
    for (const Node other : chip["connected_to"].list()) {
      chips.neighbours.emplace_back(index, static_cast<int32_t>(other.integer(-1, INT32_MAX)));
    }
  }
  fill_neuron_view(catalog, std::move(chips), view);
}

}  // namespace accelplan
