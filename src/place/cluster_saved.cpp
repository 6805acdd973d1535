#include <unordered_map>

#include "base/document.hpp"
#include "base/json_writer.hpp"
#include "base/text.hpp"
#include "place/cluster.hpp"

namespace accelplan {
namespace {

SavedDevice saved_device(const Topology &topology, int64_t device) {
  const int64_t machine = topology.machine_of(device);
  return {topology.machines()[machine].name, device - topology.first_device(machine), topology.uuid(device)};
}

void write_cluster_device(JsonWriter &json, const SavedDevice &device, bool absent) {
  json.object([&] {
    json.field("machine", device.machine).field("index", device.index).key("uuid").value_or_null(device.uuid);
    json.field("absent", absent);
  });
}

void write_hold(JsonWriter &json, const SavedDevice &device, const Hold &hold, bool absent) {
  json.object([&] {
    write_cluster_device(json.key("device"), device, absent);
    json.field("slice", hold.slice).field("bytes", hold.bytes);
  });
}

SavedDevice read_cluster_device(Node node) {
  node.object().allow_keys({"machine", "index", "uuid", "absent"});
  return {std::string(node["machine"].text()), node["index"].integer(0), std::string(node["uuid"].text_or(""))};
}

Hold read_hold(Node node) {
  node.object().allow_keys({"device", "slice", "bytes"});
  return {.slice = node["slice"].optional_integer(0, INT32_MAX), .bytes = node["bytes"].optional_integer(1)};
}

class DeviceFinder {
 public:
  explicit DeviceFinder(const Topology &topology) : topology_(topology) {
    for (const Machine &machine : topology.machines()) machines_.emplace(machine.name, std::ssize(machines_));
  }

  // A card with another UUID in the same slot is a replacement, and not the one that was saved.
  std::optional<int64_t> find(const SavedDevice &saved) const {
    std::optional<int64_t> in_slot;
    const auto machine = machines_.find(saved.machine);
    if (machine != machines_.end() && saved.index < std::ssize(topology_.layout_of(machine->second).devices())) {
      in_slot = topology_.first_device(machine->second) + saved.index;
    }
    if (saved.uuid.empty() || (in_slot && topology_.uuid(*in_slot) == saved.uuid)) return in_slot;
    if (const auto moved = topology_.find_uuid(saved.uuid)) return moved->device;
    return in_slot && topology_.uuid(*in_slot).empty() ? in_slot : std::nullopt;
  }

 private:
  const Topology &topology_;
  std::unordered_map<std::string_view, int64_t> machines_;
};

}  // namespace

std::string Cluster::to_json() const {
  const std::scoped_lock lock(mutex_);
  return json_result("cluster", [&](JsonWriter &json) {
    json.key("claims").array(claims_, [&](const auto &entry) {
      const Claim &claim = entry.second;
      json.object([&] {
        json.field("name", entry.first).key("holds").array([&] {
          for (const Hold &hold : claim.holds) write_hold(json, saved_device(*topology_, hold.device), hold, false);
          for (const AbsentHold &absent : claim.absent) write_hold(json, absent.device, absent.hold, true);
        });
      });
    });
    json.key("unhealthy").array([&] {
      for (int64_t device = 0; device < topology_->device_count(); ++device) {
        if (!holdings_.is_healthy(device)) write_cluster_device(json, saved_device(*topology_, device), false);
      }
      for (const SavedDevice &device : absent_unhealthy_) write_cluster_device(json, device, true);
    });
  });
}

std::unique_ptr<Cluster> Cluster::from_json(std::shared_ptr<const Topology> topology, std::string_view bytes,
                                            std::string_view source) {
  const Document document = Document::from_json(bytes, source);
  const Node root = document.root().object();
  check_schema(root, "cluster", 1);
  root.allow_keys({"schema", "claims", "unhealthy"});
  auto cluster = std::make_unique<Cluster>(std::move(topology));
  const Topology &hardware = *cluster->topology_;
  const DeviceFinder finder(hardware);

  // A claim stands even where the device has since been drained or filled: its job may still be running.
  for (const Node entry : root["claims"].list()) {
    entry.object().allow_keys({"name", "holds"});
    const std::string name(entry["name"].text());
    if (name.empty() || cluster->claims_.contains(name)) entry["name"].fail_expected("a name that no other claim has");
    Claim &claim = cluster->claims_[name];
    for (const Node node : entry["holds"].list()) {
      Hold hold = read_hold(node);
      SavedDevice saved = read_cluster_device(node["device"]);
      const auto device = finder.find(saved);
      if (!device || hold.slice >= std::ssize(hardware.device(*device).slices)) {
        claim.absent.push_back({std::move(saved), hold});
        continue;
      }
      hold.device = *device;
      if (!cluster->holdings_.is_compatible(hold)) {
        fail_at(node.location(), Status::parse, "held_twice", "device {} of {} is held twice, the second time by {}",
                saved.index, quote(saved.machine), quote(name));
      }
      cluster->holdings_.add(hold);
      claim.holds.push_back(hold);
    }
  }
  for (const Node node : root["unhealthy"].list()) {
    SavedDevice saved = read_cluster_device(node);
    if (const auto device = finder.find(saved)) {
      cluster->holdings_.set_healthy(*device, false);
    } else {
      cluster->absent_unhealthy_.push_back(std::move(saved));
    }
  }
  return cluster;
}

}  // namespace accelplan
