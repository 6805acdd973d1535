#include <algorithm>

#include "base/file.hpp"
#include "base/text.hpp"
#include "call.hpp"
#include "catalog.hpp"
#include "topology.hpp"
#include "topology/names.hpp"
#include "topology/probe/probe.hpp"
#include "topology/sources.hpp"

using namespace accelplan;
using namespace accelplan::capi;

namespace {

MachineView &machine_from_code(accelplan_topology_builder *builder, int64_t machine) {
  auto &machines = required(builder, "builder").from_code.machines;
  if (machine < 0 || machine >= std::ssize(machines)) {
    fail(Status::not_found, "no_such_machine", "no machine {} has been added", machine);
  }
  return machines[machine];
}

std::optional<int64_t> builder_number(int64_t value, int64_t least, int64_t most, const char *name) {
  if (value == -1) return std::nullopt;
  if (value < least || value > most) {
    fail(Status::invalid_argument, "bad_value", "{} must be -1, or from {} to {}, not {}", name, least, most, value);
  }
  return value;
}

}  // namespace

accelplan_status accelplan_topology_builder_create(const accelplan_catalog *catalog,
                                                   accelplan_topology_builder **out_builder,
                                                   accelplan_error **out_error) {
  return guarded(out_error, [&] {
    auto &result = output(out_builder, "out_builder");
    result = new accelplan_topology_builder{.catalog = catalog_or_built_in(catalog), .from_code = {"(from code)"}};
  });
}

accelplan_status accelplan_topology_builder_add_name(accelplan_topology_builder *builder, const char *name,
                                                     accelplan_error **out_error) {
  return guarded(out_error, [&] {
    auto &parts = required(builder, "builder");
    const std::string_view text = required_text(name, "name");
    if (std::ranges::count(parts.views, text, &View::source) > 0) {
      fail(Status::invalid_argument, "duplicate",
           "{} is named twice, but descriptions are merged, not added up; for more, give a count, as in 2xL40S",
           quote(text));
    }
    parts.views.push_back(view_of_name(*parts.catalog, text));
  });
}

accelplan_status accelplan_topology_builder_add_buffer(accelplan_topology_builder *builder, const char *data,
                                                       int64_t size, const char *label, accelplan_error **out_error) {
  return guarded(out_error, [&] {
    auto &parts = required(builder, "builder");
    parts.views.push_back(view_of_bytes(*parts.catalog, input_buffer(data, size), optional_text(label)));
  });
}

accelplan_status accelplan_topology_builder_add_path(accelplan_topology_builder *builder, const char *path,
                                                     accelplan_error **out_error) {
  return guarded(out_error, [&] {
    auto &parts = required(builder, "builder");
    const std::string file(required_text(path, "path"));
    parts.views.push_back(view_of_bytes(*parts.catalog, read_file(file), file));
  });
}

accelplan_status accelplan_topology_builder_add_local(accelplan_topology_builder *builder,
                                                      accelplan_error **out_error) {
  return guarded(out_error, [&] {
    auto &parts = required(builder, "builder");
    parts.views.push_back(probe_local(*parts.catalog));
  });
}

accelplan_status accelplan_topology_builder_add_local_host(accelplan_topology_builder *builder,
                                                           accelplan_error **out_error) {
  return guarded(out_error, [&] { required(builder, "builder").views.push_back(probe_host()); });
}

accelplan_status accelplan_topology_builder_add_machine(accelplan_topology_builder *builder, const char *name,
                                                        const char *instance, const char *const *domains,
                                                        int64_t domain_count, int64_t *out_machine,
                                                        accelplan_error **out_error) {
  return guarded(out_error, [&] {
    int64_t &index = output(out_machine, "out_machine");
    auto &machines = required(builder, "builder").from_code.machines;
    check_topology_size(std::ssize(machines) + 1, 0);
    MachineView machine{.name = std::string(required_text(name, "name"))};
    for (const char *domain : input_array(domains, domain_count, "domains")) {
      machine.path.emplace_back(required_text(domain, "a domain"));
    }
    if (instance != nullptr) machine.instance = &builder->catalog->instance(instance);
    machines.push_back(std::move(machine));
    index = std::ssize(machines) - 1;
  });
}

accelplan_status accelplan_topology_builder_add_device(accelplan_topology_builder *builder, int64_t machine,
                                                       const char *accelerator, const char *uuid, int64_t memory_bytes,
                                                       int64_t numa, int64_t *out_index, accelplan_error **out_error) {
  return guarded(out_error, [&] {
    int64_t &index = output(out_index, "out_index");
    auto &devices = machine_from_code(builder, machine).devices;
    DeviceView device{.accelerator = accelerator != nullptr ? &builder->catalog->accelerator(accelerator) : nullptr,
                      .memory_bytes = builder_number(memory_bytes, 1, INT64_MAX, "memory_bytes"),
                      .numa = builder_number(numa, 0, INT32_MAX, "numa"),
                      .uuid = std::string(optional_text(uuid))};
    if (devices) {
      check_machine_size(std::ssize(*devices) + 1);
      devices->push_back(std::move(device));
    } else {
      devices = std::vector{std::move(device)};
    }
    index = std::ssize(*devices) - 1;
  });
}

accelplan_status accelplan_topology_builder_add_link(accelplan_topology_builder *builder, int64_t machine, int64_t a,
                                                     int64_t b, accelplan_link_type type, int64_t lanes,
                                                     int64_t bytes_per_s, accelplan_error **out_error) {
  return guarded(out_error, [&] {
    MachineView &view = machine_from_code(builder, machine);
    const int64_t implied = view.instance != nullptr ? view.instance->devices : 0;
    const int64_t devices = view.devices ? std::ssize(*view.devices) : implied;
    if (std::min(a, b) < 0 || a == b || std::max(a, b) >= devices) {
      fail(Status::invalid_argument, "bad_link", "a machine with {} devices cannot have a link from {} to {}", devices,
           a, b);
    }
    if (type < 0 || type >= std::ssize(kLinkTypeNames)) {
      fail(Status::invalid_argument, "bad_link", "{} is not a link type", type);
    }
    view.links.push_back(
        {static_cast<int32_t>(std::min(a, b)),
         static_cast<int32_t>(std::max(a, b)),
         {static_cast<LinkType>(type), static_cast<int32_t>(builder_number(lanes, 1, kMostLanes, "lanes").value_or(0)),
          builder_number(bytes_per_s, 1, INT64_MAX, "bytes_per_s").value_or(0)}});
  });
}

accelplan_status accelplan_topology_builder_build(const accelplan_topology_builder *builder,
                                                  accelplan_topology **out_topology, accelplan_error **out_error) {
  return guarded(out_error, [&] {
    auto &result = output(out_topology, "out_topology");
    std::vector<View> views = required(builder, "builder").views;
    if (!builder->from_code.machines.empty()) views.push_back(builder->from_code);
    result = topology_handle(topology_of_views(builder->catalog, std::move(views)));
  });
}

void accelplan_topology_builder_free(accelplan_topology_builder *builder) { delete builder; }
