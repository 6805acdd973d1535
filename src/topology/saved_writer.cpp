#include "base/json_writer.hpp"
#include "mesh/saved.hpp"
#include "topology/saved.hpp"

namespace accelplan {
namespace {

std::optional<int64_t> unless_zero(int64_t number) { return number != 0 ? std::optional(number) : std::nullopt; }

void write_saved_device(JsonWriter &json, const Device &device) {
  json.object([&] {
    json.field("type", name_of(device.type));
    json.field("accelerator", device.accelerator != nullptr ? device.accelerator->id.c_str() : nullptr);
    json.key("product").value_or_null(device.product);
    if (const auto &card = device.described) {
      json.field("vendor", card->vendor).key("target").value_or_null(card->target);
      json.field("shares_host_memory", card->shares_host_memory);
    }
    json.field("memory_bytes", device.memory_bytes).field("usable_bytes", device.usable_bytes);
    json.field("usable_is_estimate", device.usable_is_estimate).field("numa", device.numa);
    json.key("slices").array(device.slices, [&](const Slice &slice) {
      json.object([&] { json.field("profile", slice.profile).field("usable_bytes", slice.usable_bytes); });
    });
  });
}

void write_saved_layout(JsonWriter &json, const Layout &layout) {
  json.object([&] {
    json.key("devices").array(layout.devices(), [&](const Device &device) { write_saved_device(json, device); });
    json.key("nics").array(layout.nics(), [&](const Nic &nic) {
      json.object([&] {
        json.field("name", nic.name).key("links").array(nic.links, [&](LinkType type) { json.value(name_of(type)); });
      });
    });
    json.key("links").array(layout.links(), [&](const DeviceLink &pair) {
      json.object([&] {
        json.field("a", pair.a).field("b", pair.b).field("type", name_of(pair.link.type));
        json.field("lanes", unless_zero(pair.link.lanes)).field("bytes_per_s", unless_zero(pair.link.bytes_per_s));
      });
    });
  });
}

void write_tenancy(JsonWriter &json, const Tenancy &tenancy) {
  json.object([&] {
    json.key("tenants").array(tenancy.tenants, [&](const Tenant &tenant) { json.value(tenant.names); });
    json.field("is_guess", tenancy.is_guess);
  });
}

void write_saved_machine(JsonWriter &json, const Machine &machine, size_t devices) {
  const auto each_device = [&](std::string_view key, const auto &facts, const auto &write) {
    using Fact = typename std::decay_t<decltype(facts)>::value_type;
    json.key(key).array([&] {
      for (size_t index = 0; index < devices; ++index) write(facts.empty() ? Fact{} : facts[index]);
    });
  };
  const auto write_bytes = [&](const std::optional<int64_t> &bytes) { json.value(bytes); };
  const auto write_uuid = [&](const std::string &uuid) { json.value_or_null(uuid); };
  json.object([&] {
    json.field("name", machine.name).field("layout", machine.layout).field("path", machine.path);
    json.field("instance", machine.instance != nullptr ? machine.instance->id.c_str() : nullptr);
    json.field("schedulable", machine.schedulable);
    if (!machine.partitions.empty()) json.field("partitions", machine.partitions);
    if (machine.host_memory_bytes) json.field("host_memory_bytes", machine.host_memory_bytes);
    if (!machine.indices.empty()) {
      json.key("indices").array(machine.indices, [&](std::optional<int64_t> index) { json.value(index); });
    }
    each_device("uuids", machine.uuids, write_uuid);
    each_device("used_bytes", machine.used_bytes, write_bytes);
    each_device("allocated", machine.allocated, [&](bool allocated) { json.value(allocated); });
    if (!machine.tenancies.empty()) {
      each_device("tenancies", machine.tenancies, [&](const Tenancy &tenancy) { write_tenancy(json, tenancy); });
    }
    if (!machine.slice_used_bytes.empty()) {
      each_device("slice_used_bytes", machine.slice_used_bytes,
                  [&](const auto &used) { json.array(used, write_bytes); });
    }
    if (machine.slice_uuids.empty()) return;
    each_device("slice_uuids", machine.slice_uuids, [&](const auto &uuids) { json.array(uuids, write_uuid); });
  });
}

}  // namespace

std::string topology_to_json(const Topology &topology) {
  return json_result("topology", [&](JsonWriter &json) {
    json.key("layouts").array(topology.layouts(), [&](const auto &layout) { write_saved_layout(json, *layout); });
    json.key("machines").array(topology.machines(), [&](const Machine &machine) {
      write_saved_machine(json, machine, topology.layouts()[machine.layout]->devices().size());
    });
    json.key("meshes").array(topology.meshes(), [&](const auto &mesh) { write_mesh(json, *mesh); });
    json.field("warnings", topology.warnings());
  });
}

}  // namespace accelplan
