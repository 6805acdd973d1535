#include "mesh/records.hpp"

#include <algorithm>
#include <utility>

namespace accelplan {
namespace {

template <typename Record, typename Key>
std::vector<Record> latest_by_key(std::vector<Record> records, const Key &key) {
  std::ranges::reverse(records);
  std::ranges::stable_sort(records, {}, key);
  records.erase(std::ranges::unique(records, {}, key).begin(), records.end());
  return records;
}

template <typename Record>
const Record *record_with_id(const std::vector<Record> &records, int64_t id) {
  const auto found = std::ranges::lower_bound(records, id, {}, &Record::id);
  return found != records.end() && found->id == id ? &*found : nullptr;
}

}  // namespace

MeshRecords::MeshRecords(std::vector<DeviceRecord> devices, std::vector<LinkRecord> links,
                         std::vector<MachineRecord> machines)
    : devices_(latest_by_key(std::move(devices), &DeviceRecord::id)),
      links_(
          latest_by_key(std::move(links), [](const LinkRecord &link) { return std::pair(link.source, link.target); })) {
  machines = latest_by_key(std::move(machines), &MachineRecord::id);
  std::vector<std::pair<int64_t, int64_t>> homes;
  homes.reserve(devices_.size());
  for (const DeviceRecord &device : devices_) homes.emplace_back(device.machine_id, device.id);
  std::ranges::sort(homes);
  for (const auto &[machine, device] : homes) {
    if (machines_.empty() || machines_.back().id != machine) {
      const MachineRecord *given = record_with_id(machines, machine);
      machines_.push_back(given != nullptr ? *given : MachineRecord{.id = machine});
      machines_.back().devices.clear();
    }
    machines_.back().devices.push_back(device);
  }
}

std::span<const LinkRecord> MeshRecords::links_from(int64_t source) const {
  const auto found = std::ranges::equal_range(links_, source, {}, &LinkRecord::source);
  return {found.begin(), found.end()};
}

const DeviceRecord *MeshRecords::find_device(int64_t id) const { return record_with_id(devices_, id); }

const MachineRecord *MeshRecords::find_machine(int64_t id) const { return record_with_id(machines_, id); }

std::optional<MeshRecords::LinkFacts> MeshRecords::find_link(int64_t source, int64_t target) const {
  const auto links = links_from(source);
  const auto found = std::ranges::lower_bound(links, target, {}, &LinkRecord::target);
  if (found != links.end() && found->target == target) {
    return LinkFacts{found->type.c_str(), found->bytes_per_s, found->latency};
  }
  const DeviceRecord *from = find_device(source), *to = find_device(target);
  if (from == nullptr || to == nullptr || from->machine_id == to->machine_id) return std::nullopt;
  const MachineRecord &a = *find_machine(from->machine_id), &b = *find_machine(to->machine_id);
  if (!a.networked || !b.networked) return std::nullopt;
  // An unknown speed orders first, so the link's is known only when both machines' are.
  return LinkFacts{"NET", std::min(a.network_bytes_per_s, b.network_bytes_per_s)};
}

MeshRecords MeshRecords::among(std::vector<int64_t> ids) const {
  std::ranges::sort(ids);
  std::vector<DeviceRecord> devices;
  std::vector<LinkRecord> links;
  std::vector<MachineRecord> machines;
  for (const int64_t id : ids) {
    if (const DeviceRecord *device = find_device(id)) {
      devices.push_back(*device);
      const MachineRecord &home = *find_machine(device->machine_id);
      machines.push_back({home.id, home.name, home.networked, home.network_bytes_per_s});
    }
    for (const LinkRecord &link : links_from(id)) {
      if (std::ranges::binary_search(ids, link.target)) links.push_back(link);
    }
  }
  return {std::move(devices), std::move(links), std::move(machines)};
}

}  // namespace accelplan
