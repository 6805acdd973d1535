#include "base/document.hpp"
#include "base/json_writer.hpp"
#include "base/text.hpp"
#include "place/cluster.hpp"

namespace accelplan {
namespace {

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

}  // namespace

std::string Cluster::to_json() const {
  const std::scoped_lock lock(mutex_);
  return json_result("cluster", [&](JsonWriter &json) {
    json.key("claims").array(claims_, [&](const auto &entry) {
      json.object([&] {
        json.field("name", entry.first).key("holds").array(entry.second, [&](const ClaimedHold &each) {
          write_hold(json, each.absent ? *each.absent : fleet_.saved_device(each.hold.device), each.hold,
                     each.absent != nullptr);
        });
      });
    });
    json.key("unhealthy").array([&] {
      for (int64_t device = 0; device < fleet_.device_count(); ++device) {
        if (!holdings_.is_healthy(device)) write_cluster_device(json, fleet_.saved_device(device), false);
      }
      for (const SavedDevice &device : absent_unhealthy_) write_cluster_device(json, device, true);
    });
    if (!cordoned_.empty()) json.field("cordoned", cordoned_);
  });
}

std::unique_ptr<Cluster> Cluster::from_json(std::shared_ptr<const Topology> topology, std::string_view bytes,
                                            std::string_view source) {
  const Document document = Document::from_json(bytes, source);
  const Node root = document.root().object();
  check_schema(root, "cluster", 1);
  root.allow_keys({"schema", "claims", "unhealthy", "cordoned"});
  auto cluster = std::make_unique<Cluster>(std::move(topology));
  const Fleet &fleet = cluster->fleet_;

  // A claim stands even where the device has since been drained or filled: its job may still be running.
  for (const Node entry : root["claims"].list()) {
    entry.object().allow_keys({"name", "holds"});
    const std::string name(entry["name"].text());
    if (name.empty() || cluster->claims_.contains(name)) entry["name"].fail_expected("a name that no other claim has");
    Claim &claim = *cluster->claims_.try_emplace(name).first;
    for (const Node node : entry["holds"].list()) {
      Hold hold = read_hold(node);
      SavedDevice saved = read_cluster_device(node["device"]);
      // What was absent yields to what was held then, which may be its replacement.
      const auto device = node["device"]["absent"].boolean_or(false) ? std::nullopt : fleet.find_device(saved);
      if (!device || hold.slice >= std::ssize(fleet.device(*device).slices)) {
        claim.second.push_back({hold, std::make_shared<const SavedDevice>(std::move(saved))});
        cluster->claims_with_absent_.insert(name);
        continue;
      }
      hold.device = *device;
      if (!cluster->holdings_.is_compatible(hold)) {
        fail_at(node.location(), Status::parse, "held_twice", "device {} of {} is held twice, the second time by {}",
                saved.index, quote(saved.machine), quote(name));
      }
      cluster->take(claim, hold);
      claim.second.push_back({hold});
    }
  }
  for (const Node node : root["unhealthy"].list()) cluster->absent_unhealthy_.push_back(read_cluster_device(node));
  for (const Node name : root["cordoned"].list()) cluster->cordoned_.emplace(name.text());
  std::vector<int64_t> changed;
  cluster->find_absent(changed);
  for (int64_t slot = 0; slot < fleet.slot_count(); ++slot) {
    cluster->follow_tenants(slot);
    cluster->settle(slot);
  }
  return cluster;
}

}  // namespace accelplan
