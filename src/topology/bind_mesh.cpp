#include "topology/bind_mesh.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/limits.hpp"

namespace accelplan {

Mesh bind_mesh(const Mesh &mesh, const Topology &topology) {
  mesh.check_ids_below(topology.device_count());
  std::vector<int64_t> ids(static_cast<size_t>(mesh.size()));
  mesh.write_groups(0, ids);
  std::ranges::sort(ids);

  std::vector<MachineRecord> machines;
  int64_t link_count = 0;
  for (const int64_t id : ids) {
    if (const int64_t index = topology.machine_of(id); machines.empty() || machines.back().id != index) {
      const Machine &machine = topology.machines()[static_cast<size_t>(index)];
      machines.push_back({index, machine.name, true,
                          machine.instance != nullptr ? machine.instance->network_bytes_per_s : std::nullopt});
    }
    link_count += 2 * std::ssize(machines.back().devices);
    machines.back().devices.push_back(id);
  }
  if (link_count > limits::kDevices) {
    fail(Status::limit, "too_large", "a bound mesh has at most {} links inside its machines, not {}", limits::kDevices,
         link_count);
  }

  std::vector<DeviceRecord> devices;
  std::vector<LinkRecord> links;
  links.reserve(static_cast<size_t>(link_count));
  for (const MachineRecord &machine : machines) {
    const int64_t first = topology.first_device(machine.id);
    for (const int64_t id : machine.devices) {
      const Device &device = topology.device(id);
      devices.push_back({id, id - first, machine.id, std::string(name_of(device.type)), {}, {}, device.memory_bytes});
      for (const int64_t target : machine.devices) {
        if (target == id) continue;
        const Link &link = topology.layout_of(machine.id).link(id - first, target - first);
        links.push_back({id, target, std::string(name_of(link.type)),
                         link.bytes_per_s > 0 ? std::optional(link.bytes_per_s) : std::nullopt});
      }
    }
  }
  return mesh.with_records({std::move(devices), std::move(links), std::move(machines)});
}

}  // namespace accelplan
