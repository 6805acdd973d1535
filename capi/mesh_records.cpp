#include "mesh.hpp"
#include "mesh/kinds.hpp"

using namespace accelplan;
using namespace accelplan::capi;

struct accelplan_mesh_builder {
  Mesh mesh;
  std::vector<DeviceRecord> devices;
  std::vector<LinkRecord> links;
};

namespace {

template <typename Number>
std::optional<Number> figure_if_known(Number figure) {
  return figure != -1 ? std::optional(figure) : std::nullopt;
}

const DeviceRecord &device_record(const accelplan_mesh *mesh, int64_t id) {
  mesh_of(mesh).rank_of(id);
  const DeviceRecord *device = mesh->value->records().find_device(id);
  if (device == nullptr) fail(Status::not_found, "no_record", "the mesh has no record of device {}", id);
  return *device;
}

}  // namespace

const char *accelplan_mesh_device_type(const accelplan_mesh *mesh) {
  if (mesh == nullptr || mesh->value->records().devices().empty()) return nullptr;
  return mesh->value->records().devices().front().type.c_str();
}

accelplan_status accelplan_mesh_device(const accelplan_mesh *mesh, int64_t id, int64_t *out_local_id,
                                       int64_t *out_machine_id, accelplan_device_type *out_type,
                                       const char **out_type_name, accelplan_error **out_error) {
  return guarded(out_error, [&] {
    int64_t &local_id = output(out_local_id, "out_local_id"), &machine_id = output(out_machine_id, "out_machine_id");
    auto &type = output(out_type, "out_type");
    auto &type_name = output(out_type_name, "out_type_name");
    const DeviceRecord &device = device_record(mesh, id);
    local_id = device.local_id;
    machine_id = device.machine_id;
    type = type_named<accelplan_device_type>(kDeviceTypeNames, device.type).value_or(ACCELPLAN_DEVICE_TYPE_UNKNOWN);
    type_name = device.type.c_str();
  });
}

accelplan_status accelplan_mesh_device_capability(const accelplan_mesh *mesh, int64_t id,
                                                  double *out_single_precision_flops,
                                                  double *out_double_precision_flops, int64_t *out_memory_bytes,
                                                  double *out_clock_ghz, accelplan_error **out_error) {
  return guarded(out_error, [&] {
    double &single_flops = output(out_single_precision_flops, "out_single_precision_flops");
    double &double_flops = output(out_double_precision_flops, "out_double_precision_flops");
    int64_t &memory_bytes = output(out_memory_bytes, "out_memory_bytes");
    double &clock_ghz = output(out_clock_ghz, "out_clock_ghz");
    const DeviceRecord &device = device_record(mesh, id);
    single_flops = or_unknown(device.single_precision_flops);
    double_flops = or_unknown(device.double_precision_flops);
    memory_bytes = or_unknown(device.memory_bytes);
    clock_ghz = or_unknown(device.clock_ghz);
  });
}

accelplan_status accelplan_mesh_link(const accelplan_mesh *mesh, int64_t source_id, int64_t target_id,
                                     accelplan_link_type *out_type, const char **out_type_name,
                                     int64_t *out_bytes_per_s, int64_t *out_latency, accelplan_error **out_error) {
  return guarded(out_error, [&] {
    auto &type = output(out_type, "out_type");
    auto &type_name = output(out_type_name, "out_type_name");
    int64_t &bytes_per_s = output(out_bytes_per_s, "out_bytes_per_s"), &latency = output(out_latency, "out_latency");
    const Mesh &grid = mesh_of(mesh);
    grid.rank_of(source_id);
    grid.rank_of(target_id);
    const auto link = grid.records().find_link(source_id, target_id);
    if (!link) fail(Status::not_found, "no_record", "the mesh has no link from {} to {}", source_id, target_id);
    type = type_named<accelplan_link_type>(kLinkTypeNames, link->type).value_or(ACCELPLAN_LINK_TYPE_UNKNOWN);
    type_name = link->type;
    bytes_per_s = or_unknown(link->bytes_per_s);
    latency = or_unknown(link->latency);
  });
}

accelplan_status accelplan_mesh_link_targets(const accelplan_mesh *mesh, int64_t source_id, int64_t *out_ids,
                                             int64_t capacity, int64_t *out_count, accelplan_error **out_error) {
  return guarded(out_error, [&] {
    output(out_count, "out_count");
    mesh_of(mesh).rank_of(source_id);
    const auto links = mesh->value->records().links_from(source_id);
    const auto targets = output_span(std::ssize(links), out_ids, capacity, out_count);
    for (size_t i = 0; i < targets.size(); ++i) targets[i] = links[i].target;
  });
}

accelplan_status accelplan_mesh_machines(const accelplan_mesh *mesh, int64_t *out_ids, int64_t capacity,
                                         int64_t *out_count, accelplan_error **out_error) {
  return guarded(out_error, [&] {
    output(out_count, "out_count");
    const auto machines = mesh_of(mesh).records().machines();
    const auto ids = output_span(std::ssize(machines), out_ids, capacity, out_count);
    for (size_t i = 0; i < ids.size(); ++i) ids[i] = machines[i].id;
  });
}

accelplan_status accelplan_mesh_machine_devices(const accelplan_mesh *mesh, int64_t machine_id, int64_t *out_ids,
                                                int64_t capacity, int64_t *out_count, accelplan_error **out_error) {
  return guarded(out_error, [&] {
    output(out_count, "out_count");
    const MachineRecord *machine = mesh_of(mesh).records().find_machine(machine_id);
    if (machine == nullptr) fail(Status::not_found, "no_record", "the mesh has no device in machine {}", machine_id);
    output_array(machine->devices, out_ids, capacity, out_count);
  });
}

accelplan_status accelplan_mesh_builder_create(const accelplan_mesh *mesh, accelplan_mesh_builder **out_builder,
                                               accelplan_error **out_error) {
  return guarded(out_error, [&] {
    auto &result = output(out_builder, "out_builder");
    const auto devices = mesh_of(mesh).records().devices();
    const auto links = mesh->value->records().links();
    result = new accelplan_mesh_builder{*mesh->value, {devices.begin(), devices.end()}, {links.begin(), links.end()}};
  });
}

accelplan_status accelplan_mesh_builder_set_name(accelplan_mesh_builder *builder, const char *name,
                                                 accelplan_error **out_error) {
  return guarded(out_error, [&] {
    Mesh &mesh = required(builder, "builder").mesh;
    mesh = mesh.with_name(std::string(required_text(name, "name")));
  });
}

accelplan_status accelplan_mesh_builder_add_device(accelplan_mesh_builder *builder, int64_t id, int64_t local_id,
                                                   int64_t machine_id, const char *type, double single_precision_flops,
                                                   double double_precision_flops, int64_t memory_bytes,
                                                   double clock_ghz, accelplan_error **out_error) {
  return guarded(out_error, [&] {
    DeviceRecord device{id,
                        local_id,
                        machine_id,
                        std::string(required_text(type, "type")),
                        figure_if_known(single_precision_flops),
                        figure_if_known(double_precision_flops),
                        figure_if_known(memory_bytes),
                        figure_if_known(clock_ghz)};
    required(builder, "builder").mesh.check(device);
    builder->devices.push_back(std::move(device));
  });
}

accelplan_status accelplan_mesh_builder_add_link(accelplan_mesh_builder *builder, int64_t source_id, int64_t target_id,
                                                 const char *type, int64_t bytes_per_s, int64_t latency,
                                                 accelplan_error **out_error) {
  return guarded(out_error, [&] {
    LinkRecord link{source_id, target_id, std::string(required_text(type, "type")), figure_if_known(bytes_per_s),
                    figure_if_known(latency)};
    required(builder, "builder").mesh.check(link);
    builder->links.push_back(std::move(link));
  });
}

accelplan_status accelplan_mesh_builder_build(const accelplan_mesh_builder *builder, accelplan_mesh **out_mesh,
                                              accelplan_error **out_error) {
  return make_mesh(out_mesh, out_error, [&] {
    const auto machines = required(builder, "builder").mesh.records().machines();
    return builder->mesh.with_records({builder->devices, builder->links, {machines.begin(), machines.end()}});
  });
}

void accelplan_mesh_builder_free(accelplan_mesh_builder *builder) { delete builder; }
