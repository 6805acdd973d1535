#include <strings.h>
#include <unistd.h>

#include <algorithm>
#include <charconv>
#include <set>

#include "commands.hpp"

namespace cli {
namespace {

using OwnedMesh = Owned<accelplan_mesh>;

OwnedMesh given_mesh(const Arguments &arguments, const accelplan_topology *topology) {
  const std::string text = *arguments.text("MESH");
  const auto order = arguments.text("order");
  const bool is_word =
      text.find_first_of("=,") == std::string::npos && text.find_first_not_of("0123456789x[]() ") != std::string::npos;
  const bool is_named = is_word && topology != nullptr;
  const size_t dot = text.rfind('.');
  const bool is_file = (dot != std::string::npos && strcasecmp(&text[dot], ".json") == 0) ||
                       text.find('/') != std::string::npos || (is_word && !is_named && access(text.c_str(), F_OK) == 0);
  if (!is_file && !is_named) {
    return create(accelplan_mesh_free, accelplan_mesh_from_text, text.c_str(), or_null(order));
  }
  if (order) fail_usage("--order arranges axes that are written out, not a saved mesh");
  return is_file ? create(accelplan_mesh_free, accelplan_mesh_from_path, text.c_str())
                 : create(accelplan_mesh_free, accelplan_topology_mesh, topology, text.c_str());
}

std::vector<int64_t> typed_mesh_ids(const std::string &text) {
  std::vector<int64_t> ids;
  const char *end = text.data() + text.size();
  for (const char *next = text.data(); next != end || ids.empty();) {
    const auto [stop, error] = std::from_chars(next, end, ids.emplace_back());
    next = std::find_if(stop, end, [](char c) { return c != ',' && c != ' '; });
    if (error != std::errc{} || (next == stop && next != end)) {
      fail_usage(format("--ids must be whole numbers with commas between them, not \"{}\"", printable(text)));
    }
  }
  return ids;
}

bool has_records(const accelplan_mesh *mesh) {
  const Json saved = Json::parse(string_from(accelplan_mesh_to_json, mesh));
  return !saved["machines"].items().empty() || !saved["links"].items().empty();
}

OwnedMesh with_ids(const accelplan_mesh *mesh, const std::vector<int64_t> &ids) {
  const std::vector<int64_t> shape = array_from(accelplan_mesh_shape, mesh);
  std::vector<const char *> names(shape.size());
  for (size_t i = 0; i < names.size(); ++i) names[i] = accelplan_mesh_axis_name(mesh, static_cast<int64_t>(i));
  return create(accelplan_mesh_free, accelplan_mesh_create, accelplan_mesh_name(mesh), shape.data(), std::ssize(shape),
                ids.data(), std::ssize(ids), names.data(), std::ssize(names));
}

OwnedMesh load_mesh(const Arguments &arguments) {
  Owned<accelplan_topology> topology(nullptr, accelplan_topology_free);
  if (arguments.text("on")) {
    topology = load_topology(arguments);
  } else if (arguments.text("nodes") || arguments.text("catalog")) {
    fail_usage("--nodes and --catalog apply to the hardware of --on");
  }
  OwnedMesh mesh = given_mesh(arguments, topology.get());
  if (const auto ids = arguments.text("ids")) {
    if (!topology && has_records(mesh.get())) {
      fail_usage("--ids would lose this mesh's machines and links; add --on to fill them in for the new devices");
    }
    mesh = with_ids(mesh.get(), typed_mesh_ids(*ids));
  }
  if (const auto name = arguments.text("name")) {
    const auto builder = create(accelplan_mesh_builder_free, accelplan_mesh_builder_create, mesh.get());
    call(accelplan_mesh_builder_set_name, builder.get(), name->c_str());
    mesh = create(accelplan_mesh_free, accelplan_mesh_builder_build, builder.get());
  }
  if (topology) mesh = create(accelplan_mesh_free, accelplan_mesh_bind, mesh.get(), topology.get());
  return mesh;
}

std::string spaced_ids(std::span<const int64_t> ids) {
  std::string text;
  for (const int64_t id : ids) text += format("{}{}", text.empty() ? "" : " ", id);
  return text;
}

// " over NVL, NET": the types of link in the rings through the groups.
std::string ring_link_types(const accelplan_mesh *mesh, std::span<const int64_t> ids, size_t size) {
  if (size < 2 || accelplan_mesh_device_type(mesh) == nullptr) return "";
  std::set<std::string> names;
  for (size_t i = 0; i < ids.size(); ++i) {
    accelplan_link_type type = 0;
    const char *name = nullptr;
    int64_t speed = 0, latency = 0;
    const int64_t next = ids[i - i % size + (i + 1) % size];
    if (accelplan_mesh_link(mesh, ids[i], next, &type, &name, &speed, &latency, nullptr) == ACCELPLAN_STATUS_OK) {
      names.insert(printable(name));
    }
  }
  return names.empty() ? "" : " over " + joined({names.begin(), names.end()});
}

void print_mesh(const accelplan_mesh *mesh, std::span<const std::string> groups) {
  // First, so that a mistyped axis leaves no half of an answer.
  std::vector<int64_t> sizes(groups.size());
  for (size_t i = 0; i < groups.size(); ++i) call(accelplan_mesh_group_size, mesh, groups[i].c_str(), &sizes[i]);

  const std::vector<int64_t> shape = array_from(accelplan_mesh_shape, mesh);
  std::string title = *accelplan_mesh_name(mesh) != '\0' ? printable(accelplan_mesh_name(mesh)) + ": " : "";
  for (int64_t i = 0; i < std::ssize(shape); ++i) {
    title += format("{}={}, ", printable(accelplan_mesh_axis_name(mesh, i)), shape[static_cast<size_t>(i)]);
  }
  title += counted(accelplan_mesh_size(mesh), "device");
  if (const auto machines = array_from(accelplan_mesh_machines, mesh); !machines.empty()) {
    title += " in " + counted(std::ssize(machines), "machine");
  }
  print_wrapped("", title);

  const auto print_rows = [](std::span<const int64_t> ids, size_t size) {
    for (size_t start = 0; start < ids.size(); start += size) print_wrapped("  ", spaced_ids(ids.subspan(start, size)));
  };
  if (groups.empty() && !shape.empty()) {
    print_rows(array_from(accelplan_mesh_ids, mesh), static_cast<size_t>(shape.back()));
  }
  for (size_t i = 0; i < groups.size(); ++i) {
    const std::vector<int64_t> ids = array_from(accelplan_mesh_groups, mesh, groups[i].c_str());
    const auto size = static_cast<size_t>(sizes[i]);
    print("\n{}: {} of {}{}\n", styled(Style::bold, printable(groups[i])), counted(std::ssize(ids) / sizes[i], "group"),
          format_count(sizes[i]), ring_link_types(mesh, ids, size));
    print_rows(ids, size);
  }
}

}  // namespace

int run_mesh(const Arguments &arguments) {
  const OwnedMesh mesh = load_mesh(arguments);
  const auto groups = arguments.all("groups");
  if (!arguments.is_on("json")) {
    print_mesh(mesh.get(), groups);
    return kYes;
  }
  const auto axes = c_strings(groups);
  print("{}\n", string_from(accelplan_mesh_groups_to_json, mesh.get(), axes.data(), std::ssize(axes)));
  return kYes;
}

}  // namespace cli
