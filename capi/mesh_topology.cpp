#include "base/suggest.hpp"
#include "base/text.hpp"
#include "mesh.hpp"
#include "topology.hpp"
#include "topology/bind_mesh.hpp"

using namespace accelplan;
using namespace accelplan::capi;

accelplan_status accelplan_mesh_bind(const accelplan_mesh *mesh, const accelplan_topology *topology,
                                     accelplan_mesh **out_mesh, accelplan_error **out_error) {
  return make_mesh(out_mesh, out_error,
                   [&] { return bind_mesh(mesh_of(mesh), *required(topology, "topology").value); });
}

accelplan_status accelplan_topology_with_mesh(const accelplan_topology *topology, const accelplan_mesh *mesh,
                                              accelplan_topology **out_topology, accelplan_error **out_error) {
  return guarded(out_error, [&] {
    auto &result = output(out_topology, "out_topology");
    result = topology_handle(required(topology, "topology").value->with_mesh(required(mesh, "mesh").value));
  });
}

int64_t accelplan_topology_mesh_count(const accelplan_topology *topology) {
  return topology != nullptr ? std::ssize(topology->value->meshes()) : -1;
}

const char *accelplan_topology_mesh_name(const accelplan_topology *topology, int64_t index) {
  if (index < 0 || index >= accelplan_topology_mesh_count(topology)) return nullptr;
  return topology->value->meshes()[static_cast<size_t>(index)]->name().c_str();
}

accelplan_status accelplan_topology_mesh(const accelplan_topology *topology, const char *name,
                                         accelplan_mesh **out_mesh, accelplan_error **out_error) {
  return make_mesh(out_mesh, out_error, [&] {
    const std::string_view wanted = required_text(name, "name");
    std::vector<std::string_view> names;
    for (const auto &mesh : required(topology, "topology").value->meshes()) {
      if (mesh->name() == wanted) return *mesh;
      names.emplace_back(mesh->name());
    }
    fail(Status::not_found, "unknown_mesh", "the topology has no mesh named {}{}", quote(wanted),
         did_you_mean(wanted, names));
  });
}
