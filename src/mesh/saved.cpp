#include "mesh/saved.hpp"

#include <set>

#include "base/limits.hpp"
#include "base/text.hpp"

namespace accelplan {
namespace {

std::vector<int64_t> grouped_ids(const Mesh &mesh, AxisSet set) {
  std::vector<int64_t> ids(static_cast<size_t>(mesh.size()));
  mesh.write_groups(set, ids);
  return ids;
}

void write_group_lists(JsonWriter &json, const Mesh &mesh, AxisSet set) {
  const std::vector<int64_t> ids = grouped_ids(mesh, set);
  const auto size = static_cast<size_t>(mesh.group_size(set));
  json.array([&] {
    for (size_t start = 0; start < ids.size(); start += size) json.value(std::span(ids).subspan(start, size));
  });
}

void write_machine_record(JsonWriter &json, const MeshRecords &records, const MachineRecord &machine) {
  json.object([&] {
    json.field("id", machine.id).key("name").value_or_null(machine.name);
    json.field("networked", machine.networked).field("network_bytes_per_s", machine.network_bytes_per_s);
    json.key("devices").array(machine.devices, [&](int64_t id) {
      const DeviceRecord &device = *records.find_device(id);
      json.object([&] {
        json.field("id", id).field("local_id", device.local_id).field("type", device.type);
        json.field("single_precision_flops", device.single_precision_flops);
        json.field("double_precision_flops", device.double_precision_flops);
        json.field("memory_bytes", device.memory_bytes).field("clock_ghz", device.clock_ghz);
      });
    });
  });
}

// Gives a refusal the place of the node that caused it.
template <typename Body>
auto located(Node node, const Body &body) {
  try {
    return body();
  } catch (const Error &error) {
    throw error.at(node.location());
  }
}

Mesh read_grid(Node object) {
  const Node shape = object["shape"], names = object["names"].list();
  if (!shape) shape.fail_expected("a list of sizes");
  std::vector<Axis> axes;
  for (const Node size : shape.list()) axes.push_back({"", size.integer()});
  if (names && names.size() != shape.size()) names.fail_expected(format("a list of {} names", shape.size()));
  size_t index = 0;
  for (const Node name : names) axes[index++].name = name.text();

  std::vector<int64_t> ids;
  for (const Node id : object["devices"].list()) ids.push_back(id.integer(0));
  std::string name(object["name"].text_or(""));
  return located(shape, [&] {
    return object["devices"] ? Mesh(std::move(name), std::move(axes), ids) : Mesh(std::move(name), std::move(axes));
  });
}

DeviceRecord read_device_record(Node node, int64_t machine_id) {
  node.object().allow_keys(
      {"id", "local_id", "type", "single_precision_flops", "double_precision_flops", "memory_bytes", "clock_ghz"});
  return {node["id"].integer(0),
          node["local_id"].integer(0),
          machine_id,
          std::string(node["type"].text_or("UNKNOWN")),
          node["single_precision_flops"].optional_real(),
          node["double_precision_flops"].optional_real(),
          node["memory_bytes"].optional_integer(0),
          node["clock_ghz"].optional_real()};
}

Mesh read_mesh(Node object) {
  if (object.object()["schema"]) check_schema(object, "mesh", 1);
  object.allow_keys({"schema", "name", "names", "shape", "devices", "groups", "machines", "links"});
  const Mesh mesh = read_grid(object);

  std::vector<MachineRecord> machines;
  std::vector<DeviceRecord> devices;
  for (const Node machine : object["machines"].list()) {
    machine.object().allow_keys({"id", "name", "networked", "network_bytes_per_s", "devices"});
    machines.push_back({machine["id"].integer(0), std::string(machine["name"].text_or("")),
                        machine["networked"].boolean_or(false), machine["network_bytes_per_s"].optional_integer(0)});
    for (const Node device : machine["devices"].list()) {
      devices.push_back(read_device_record(device, machines.back().id));
      located(device, [&] { mesh.check(devices.back()); });
    }
  }
  std::vector<LinkRecord> links;
  for (const Node link : object["links"].list()) {
    link.object().allow_keys({"source", "target", "type", "bytes_per_s", "latency"});
    links.push_back({link["source"].integer(0), link["target"].integer(0), std::string(link["type"].text_or("UNKNOWN")),
                     link["bytes_per_s"].optional_integer(0), link["latency"].optional_integer(0)});
    located(link, [&] { mesh.check(links.back()); });
  }
  return mesh.with_records({std::move(devices), std::move(links), std::move(machines)});
}

template <typename Number>
std::string figure_text(std::string_view name, const std::optional<Number> &figure) {
  return figure ? format(", {} {}", name, *figure) : "";
}

}  // namespace

void write_mesh(JsonWriter &json, const Mesh &mesh, std::span<const std::string_view> groups) {
  json.object([&] {
    json.field("schema", "accelplan.mesh/1").field("name", mesh.name());
    json.key("names").array(mesh.axes(), [&](const Axis &axis) { json.value(axis.name); });
    json.key("shape").array(mesh.axes(), [&](const Axis &axis) { json.value(axis.size); });
    json.field("devices", grouped_ids(mesh, 0));
    json.key("groups").object([&] {
      std::set<std::string_view> written;
      for (const std::string_view names : groups) {
        if (written.insert(names).second) write_group_lists(json.key(names), mesh, mesh.axes_named(names));
      }
    });
    const MeshRecords &records = mesh.records();
    json.key("machines").array(records.machines(), [&](const MachineRecord &machine) {
      write_machine_record(json, records, machine);
    });
    json.key("links").array(records.links(), [&](const LinkRecord &link) {
      json.object([&] {
        json.field("source", link.source).field("target", link.target).field("type", link.type);
        json.field("bytes_per_s", link.bytes_per_s).field("latency", link.latency);
      });
    });
  });
}

std::string mesh_json(const Mesh &mesh, std::span<const std::string_view> groups) {
  JsonWriter json;
  write_mesh(json, mesh, groups);
  return json.take();
}

Mesh mesh_from_json(std::string_view bytes, std::string_view file) {
  const Document document = Document::from_json(bytes, file);
  check_schema(document.root(), "mesh", 1);
  return read_mesh(document.root());
}

std::vector<std::shared_ptr<const Mesh>> read_named_meshes(Node list, int64_t device_count) {
  std::vector<std::shared_ptr<const Mesh>> meshes;
  std::set<std::string_view> names;
  int64_t ids = 0;
  for (const Node node : list.list()) {
    const Mesh &mesh = *meshes.emplace_back(std::make_shared<const Mesh>(read_mesh(node)));
    if (mesh.name().empty() || !names.insert(mesh.name()).second) node["name"].fail_expected("a name of its own");
    located(node, [&] { mesh.check_ids_below(device_count); });
    // A shape alone stands for all its ids, which saving writes out.
    ids += mesh.size();
    if (ids > limits::kDocumentValues) {
      fail_at(node.location(), Status::limit, "too_large", "the meshes hold more than {} ids", limits::kDocumentValues);
    }
  }
  return meshes;
}

std::string mesh_text(const Mesh &mesh) {
  std::vector<std::string> axes;
  for (const Axis &axis : mesh.axes()) axes.push_back(format("{}={}", axis.name, axis.size));
  std::string text =
      format("mesh {} ({}): devices [{}]", quote(mesh.name()), join(axes, ","), join(grouped_ids(mesh, 0), ", "));
  for (const MachineRecord &machine : mesh.records().machines()) {
    text += format("\nmachine {}: devices [{}]{}", machine.id, join(machine.devices, ", "),
                   figure_text("network_bytes_per_s", machine.network_bytes_per_s));
  }
  for (const DeviceRecord &device : mesh.records().devices()) {
    text += format("\ndevice {}: {}, local_id {}{}{}{}{}", device.id, device.type, device.local_id,
                   figure_text("single_precision_flops", device.single_precision_flops),
                   figure_text("double_precision_flops", device.double_precision_flops),
                   figure_text("memory_bytes", device.memory_bytes), figure_text("clock_ghz", device.clock_ghz));
  }
  for (const LinkRecord &link : mesh.records().links()) {
    text += format("\nlink {} -> {}: {}{}{}", link.source, link.target, link.type,
                   figure_text("bytes_per_s", link.bytes_per_s), figure_text("latency", link.latency));
  }
  return text;
}

}  // namespace accelplan
