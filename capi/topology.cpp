#include "topology.hpp"

#include "base/file.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "call.hpp"
#include "catalog.hpp"
#include "place/placement.hpp"
#include "topology/probe/probe.hpp"
#include "topology/saved.hpp"
#include "topology/sources.hpp"

using namespace accelplan;
using namespace accelplan::capi;

namespace {

accelplan_topology *topology_of_bytes(const accelplan_catalog *catalog, std::string_view bytes,
                                      std::string_view label) {
  const auto &cards = catalog_or_built_in(catalog);
  std::vector<View> views;
  views.push_back(view_of_bytes(*cards, bytes, label));
  return topology_handle(topology_of_views(cards, std::move(views)));
}

const Machine *machine_or_null(const accelplan_topology *topology, int64_t machine) {
  if (topology == nullptr || machine < 0 || machine >= std::ssize(topology->value->machines())) return nullptr;
  return &topology->value->machines()[machine];
}

const Device *device_or_null(const accelplan_topology *topology, int64_t device) {
  if (topology == nullptr || device < 0 || device >= topology->value->device_count()) return nullptr;
  return &topology->value->device(device);
}

}  // namespace

accelplan_topology *capi::topology_handle(std::shared_ptr<const Topology> topology) {
  prepare_for_placing(*topology);
  return new accelplan_topology{std::move(topology)};
}

accelplan_status accelplan_topology_from_name(const accelplan_catalog *catalog, const char *name,
                                              accelplan_topology **out_topology, accelplan_error **out_error) {
  return guarded(out_error, [&] {
    auto &result = output(out_topology, "out_topology");
    result = topology_handle(Topology::from_name(catalog_or_built_in(catalog), required_text(name, "name")));
  });
}

accelplan_status accelplan_topology_from_buffer(const accelplan_catalog *catalog, const char *data, int64_t size,
                                                const char *label, accelplan_topology **out_topology,
                                                accelplan_error **out_error) {
  return guarded(out_error, [&] {
    auto &result = output(out_topology, "out_topology");
    result = topology_of_bytes(catalog, input_buffer(data, size), optional_text(label));
  });
}

accelplan_status accelplan_topology_from_path(const accelplan_catalog *catalog, const char *path,
                                              accelplan_topology **out_topology, accelplan_error **out_error) {
  return guarded(out_error, [&] {
    auto &result = output(out_topology, "out_topology");
    const std::string file(required_text(path, "path"));
    result = topology_of_bytes(catalog, read_file(file), file);
  });
}

accelplan_status accelplan_topology_from_local(const accelplan_catalog *catalog, accelplan_topology **out_topology,
                                               accelplan_error **out_error) {
  return guarded(out_error, [&] {
    auto &result = output(out_topology, "out_topology");
    const auto &cards = catalog_or_built_in(catalog);
    result = topology_handle(build_topology(cards, probe_local(*cards)));
  });
}

accelplan_status accelplan_topology_repeat(const accelplan_topology *topology, int64_t count,
                                           accelplan_topology **out_topology, accelplan_error **out_error) {
  return guarded(out_error, [&] {
    auto &result = output(out_topology, "out_topology");
    result = topology_handle(required(topology, "topology").value->repeated(count));
  });
}

accelplan_status accelplan_topology_with_device_memory(const accelplan_topology *topology, const char *size,
                                                       accelplan_topology **out_topology, accelplan_error **out_error) {
  return guarded(out_error, [&] {
    auto &result = output(out_topology, "out_topology");
    const auto bytes = parse_size(required_text(size, "size"));
    if (!bytes) {
      fail(Status::invalid_argument, "bad_size", "a device's memory must be a size such as 80GiB, not {}", quote(size));
    }
    result = topology_handle(required(topology, "topology").value->with_device_memory(*bytes));
  });
}

void accelplan_topology_free(accelplan_topology *topology) { delete topology; }

accelplan_status accelplan_topology_to_json(const accelplan_topology *topology, char **out_json,
                                            accelplan_error **out_error) {
  return guarded(out_error, [&] {
    auto &result = output(out_json, "out_json");
    result = owned_string(topology_to_json(*required(topology, "topology").value));
  });
}

int64_t accelplan_topology_warning_count(const accelplan_topology *topology) {
  return topology != nullptr ? std::ssize(topology->value->warnings()) : -1;
}

const char *accelplan_topology_warning(const accelplan_topology *topology, int64_t index) {
  if (index < 0 || index >= accelplan_topology_warning_count(topology)) return nullptr;
  return topology->value->warnings()[index].c_str();
}

int64_t accelplan_topology_machine_count(const accelplan_topology *topology) {
  return topology != nullptr ? std::ssize(topology->value->machines()) : -1;
}

const char *accelplan_topology_machine_name(const accelplan_topology *topology, int64_t machine) {
  const Machine *found = machine_or_null(topology, machine);
  return found != nullptr ? found->name.c_str() : nullptr;
}

const char *accelplan_topology_machine_instance(const accelplan_topology *topology, int64_t machine) {
  const Machine *found = machine_or_null(topology, machine);
  return found != nullptr && found->instance != nullptr ? found->instance->id.c_str() : nullptr;
}

accelplan_status accelplan_topology_machine_devices(const accelplan_topology *topology, int64_t machine,
                                                    int64_t *out_ids, int64_t capacity, int64_t *out_count,
                                                    accelplan_error **out_error) {
  return guarded(out_error, [&] {
    int64_t &count = output(out_count, "out_count");
    check_array(out_ids, capacity, "out_ids");
    const Topology &hardware = *required(topology, "topology").value;
    if (machine_or_null(topology, machine) == nullptr) {
      fail(Status::not_found, "no_such_machine", "there is no machine {}", machine);
    }
    count = std::ssize(hardware.layout_of(machine).devices());
    for (int64_t i = 0; i < std::min(count, capacity); ++i) out_ids[i] = hardware.first_device(machine) + i;
  });
}

int64_t accelplan_topology_device_count(const accelplan_topology *topology) {
  return topology != nullptr ? topology->value->device_count() : -1;
}

int64_t accelplan_topology_device_machine(const accelplan_topology *topology, int64_t device) {
  return device_or_null(topology, device) != nullptr ? topology->value->machine_of(device) : -1;
}

const char *accelplan_topology_device_accelerator(const accelplan_topology *topology, int64_t device) {
  const Device *found = device_or_null(topology, device);
  return found != nullptr && found->accelerator != nullptr ? found->accelerator->id.c_str() : nullptr;
}

const char *accelplan_topology_device_uuid(const accelplan_topology *topology, int64_t device) {
  return device_or_null(topology, device) != nullptr ? text_or_null(topology->value->uuid(device)) : nullptr;
}

int64_t accelplan_topology_device_memory_bytes(const accelplan_topology *topology, int64_t device) {
  const Device *found = device_or_null(topology, device);
  return found != nullptr ? or_unknown(found->memory_bytes) : -1;
}

int64_t accelplan_topology_device_usable_bytes(const accelplan_topology *topology, int64_t device) {
  const Device *found = device_or_null(topology, device);
  return found != nullptr ? or_unknown(found->usable_bytes) : -1;
}

int64_t accelplan_topology_device_used_bytes(const accelplan_topology *topology, int64_t device) {
  return device_or_null(topology, device) != nullptr ? or_unknown(topology->value->used_bytes(device)) : -1;
}

int64_t accelplan_topology_device_numa(const accelplan_topology *topology, int64_t device) {
  const Device *found = device_or_null(topology, device);
  return found != nullptr ? or_unknown(found->numa) : -1;
}

accelplan_status accelplan_topology_find_device(const accelplan_topology *topology, const char *uuid,
                                                int64_t *out_device, accelplan_error **out_error) {
  return guarded(out_error, [&] {
    int64_t &result = output(out_device, "out_device");
    result = required(topology, "topology").value->with_uuid(required_text(uuid, "uuid")).device;
  });
}

accelplan_status accelplan_topology_link(const accelplan_topology *topology, int64_t a, int64_t b,
                                         accelplan_link_type *out_type, int64_t *out_lanes, int64_t *out_bytes_per_s,
                                         accelplan_error **out_error) {
  return guarded(out_error, [&] {
    auto &type = output(out_type, "out_type");
    int64_t &lanes = output(out_lanes, "out_lanes");
    int64_t &bytes_per_s = output(out_bytes_per_s, "out_bytes_per_s");
    const Topology &hardware = *required(topology, "topology").value;
    hardware.check_device(a);
    hardware.check_device(b);
    const Link link = hardware.link(a, b);
    type = static_cast<accelplan_link_type>(link.type);
    lanes = link.lanes > 0 ? link.lanes : -1;
    bytes_per_s = link.bytes_per_s > 0 ? link.bytes_per_s : -1;
  });
}
