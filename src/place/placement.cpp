#include "place/placement.hpp"

#include <algorithm>

#include "base/json_writer.hpp"
#include "base/units.hpp"
#include "place/availability.hpp"
#include "place/free_map.hpp"
#include "topology/link_speed.hpp"

namespace accelplan {
namespace {

// Memory that is unknown is never enough.
bool device_suits(const Topology &topology, int64_t id, const PlaceRequest &request) {
  const Device &device = topology.device(id);
  if (!device.slices.empty() && request.count > 1) return false;
  if (request.memory_bytes == 0) return true;
  if (!device.slices.empty()) return emptiest_slice(topology, id).room() >= request.memory_bytes;
  return device.usable_bytes && *device.usable_bytes - topology.used_bytes(id).value_or(0) >= request.memory_bytes;
}

Placement place_across_machines(const Topology &topology, std::span<const int64_t> free, const PlaceRequest &request,
                                std::span<int64_t> ring) {
  std::vector<uint8_t> flags(topology.device_count());
  for (const int64_t id : free) {
    topology.check_device(id);
    flags[id] = device_suits(topology, id, request) ? 1 : 0;
  }
  return FreeMap(topology, std::move(flags), request.per_machine).place(request, ring);
}

std::string why_not_placed(const Topology &topology, std::span<const int64_t> free, const PlaceRequest &request) {
  std::vector<int64_t> suitable(free.begin(), free.end());
  std::ranges::sort(suitable);
  suitable.erase(std::unique(suitable.begin(), suitable.end()), suitable.end());
  for (const int64_t id : request.required) {
    if (!std::ranges::binary_search(suitable, id)) return format("device {} is required, and is not free", id);
    if (device_suits(topology, id, request)) continue;
    if (request.count > 1 && !topology.device(id).slices.empty()) {
      return format("device {} is required, and in MIG mode it takes only a job of 1", id);
    }
    return format("device {} is required, and is not known to have {} free", id, format_gib(request.memory_bytes));
  }
  if (std::ssize(suitable) < request.count) return format("{} wanted, and {} free", request.count, suitable.size());
  std::erase_if(suitable, [&](int64_t id) { return !device_suits(topology, id, request); });
  if (std::ssize(suitable) < request.count) {
    const bool has_slices =
        request.count > 1 && std::ranges::any_of(free, [&](int64_t id) { return !topology.device(id).slices.empty(); });
    return format("{} wanted, and {} free{}{}", request.count, suitable.size(),
                  request.memory_bytes > 0 ? " that are known to have " + format_gib(request.memory_bytes) : "",
                  has_slices ? "; a card in MIG mode has no links, so it takes only a job of 1" : "");
  }
  if (std::ssize(request.required) > request.count) return "more devices are required than wanted";
  if (!topology.partition_groups().empty()) return "no one partition has free devices that can hold the job";
  const auto has_rule = [](const auto &layout) { return LinkTables::of(*layout).rule().consecutive; };
  if (std::ranges::any_of(topology.layouts(), has_rule)) {
    return "the free devices hold no set that the Neuron runtime accepts for this job";
  }
  return format("the free devices cannot be taken {} to a machine", request.per_machine);
}

void write_placed_machines(JsonWriter &json, const Topology &topology, std::span<const int64_t> ring) {
  while (!ring.empty()) {
    const int64_t index = topology.machine_of(ring.front());
    const auto others = std::ranges::find_if(ring, [&](int64_t id) { return topology.machine_of(id) != index; });
    const auto ids = ring.first(others - ring.begin());
    json.object([&] {
      json.field("name", topology.machines()[index].name).field("path", topology.machines()[index].path);
      json.field("devices", ids);
      json.key("indices").array(ids, [&](int64_t id) { json.value(topology.driver_index(id)); });
      json.key("uuids").array(ids, [&](int64_t id) { json.value_or_null(topology.uuid(id)); });
    });
    ring = ring.subspan(ids.size());
  }
}

// As a cluster's claim does, it takes the smallest slice that will do; with no size given, the emptiest.
void write_placed_slice(JsonWriter &json, const Topology &topology, int64_t device, int64_t memory_bytes) {
  const auto &slices = topology.device(device).slices;
  FreeDevice best = emptiest_slice(topology, device);
  for (int32_t slice = 0; memory_bytes > 0 && slice < std::ssize(slices); ++slice) {
    const FreeDevice other = free_slice(topology, device, slice);
    if (other.room() >= memory_bytes && other.room() < best.room()) best = other;
  }
  const int32_t index = best.slice.value_or(0);
  const int64_t machine = topology.machine_of(device), local = device - topology.first_device(machine);
  const auto &uuids = topology.machines()[machine].slice_uuids;
  json.object([&] {
    json.field("index", index).key("profile").value_or_null(slices[index].profile);
    json.key("uuid").value_or_null(uuids.empty() || uuids[local].empty() ? "" : uuids[local][index]);
  });
}

}  // namespace

void check_request(const Topology &topology, const PlaceRequest &request) {
  if (request.count < 1)
    fail(Status::invalid_argument, "bad_count", "a job takes 1 device or more, not {}", request.count);
  if (request.per_machine < 0 || (request.per_machine > 0 && request.count % request.per_machine != 0)) {
    fail(Status::invalid_argument, "bad_count", "{} devices cannot be taken {} to a machine", request.count,
         request.per_machine);
  }
  if (request.memory_bytes < 0) {
    fail(Status::invalid_argument, "bad_size", "a job cannot need {} bytes", request.memory_bytes);
  }
  for (const int64_t id : request.required) topology.check_device(id);
}

Placement place_among(const Topology &topology, std::span<const int64_t> free, const PlaceRequest &request,
                      std::span<int64_t> ring) {
  if (free.empty()) return {};
  topology.check_device(free.front());
  const int64_t machine = topology.machine_of(free.front()), first = topology.first_device(machine);
  const LinkTables &tables = LinkTables::of(topology.layout_of(machine));
  const auto is_local = [&](int64_t id) { return id >= first && id < first + tables.size(); };
  const bool all_suit = request.memory_bytes == 0 && !tables.has_slices();

  DeviceSet candidates(tables.size()), required(tables.size());
  for (const int64_t id : free) {
    if (!is_local(id)) return place_across_machines(topology, free, request, ring);
    if (all_suit || device_suits(topology, id, request)) candidates.add(id - first);
  }
  for (const int64_t id : request.required) {
    if (!is_local(id)) return {};
    required.add(id - first);
  }
  if (request.count > std::ssize(free) || (request.per_machine != 0 && request.per_machine != request.count)) return {};
  const auto merit = best_set(tables, candidates, required, ring);
  if (!merit) return {};

  Placement placement{.placed = true, .optimal = merit->optimal};
  if (const int64_t count = request.count; count > 1) {
    const auto at = [&](int64_t position) { return static_cast<int32_t>(ring[position < count ? position : 0]); };
    int64_t position = 0;
    while (position + 1 < count && tables.speed_of(tables.level(at(position), at(position + 1))) > merit->bottleneck) {
      ++position;
    }
    placement.limiting_position = position;
    placement.limiting_link = topology.layout_of(machine).link(at(position), at(position + 1));
  }
  for (int64_t &id : ring) id += first;
  return placement;
}

void find_limiting_link(const Topology &topology, std::span<const int64_t> ring, Placement &placement) {
  if (ring.size() < 2) return;
  for (size_t position = 0; position < ring.size(); ++position) {
    const Link link = topology.link(ring[position], ring[position + 1 < ring.size() ? position + 1 : 0]);
    const Link &slowest = placement.limiting_link;
    if (position > 0 && (link == slowest || ranking_speed(link) >= ranking_speed(slowest))) continue;
    placement.limiting_position = static_cast<int64_t>(position);
    placement.limiting_link = link;
  }
}

void prepare_for_placing(const Topology &topology) {
  constexpr size_t kLayoutsPrepared = 16;
  for (const auto &layout : topology.layouts().first(std::min(topology.layouts().size(), kLayoutsPrepared))) {
    LinkTables::of(*layout);
  }
}

std::string placement_to_json(const Topology &topology, std::span<const int64_t> free, const PlaceRequest &request) {
  std::vector<int64_t> ring(std::min<int64_t>(request.count, std::ssize(free)));
  const Placement placement = place_among(topology, free, request, ring);
  if (!placement.placed) ring.clear();
  const Link &link = placement.limiting_link;
  const auto if_known = [](int64_t number) { return number > 0 ? std::optional(number) : std::nullopt; };
  return json_result("place", [&](JsonWriter &json) {
    json.field("placed", placement.placed);
    json.key("message").value_or_null(placement.placed ? "" : why_not_placed(topology, free, request));
    json.field("devices", ring);
    json.key("machines").array([&] { write_placed_machines(json, topology, ring); });
    json.key("slice");
    if (ring.size() == 1 && !topology.device(ring[0]).slices.empty()) {
      write_placed_slice(json, topology, ring[0], request.memory_bytes);
    } else {
      json.null();
    }
    json.field("bottleneck_bytes_per_s", if_known(link.bytes_per_s)).field("optimal", placement.optimal);
    json.key("limiting_link");
    if (placement.limiting_position < 0) {
      json.null();
      return;
    }
    json.object([&] {
      json.field("a", ring[placement.limiting_position])
          .field("b", ring[(placement.limiting_position + 1) % ring.size()]);
      json.field("type", name_of(link.type)).field("lanes", if_known(link.lanes));
    });
  });
}

}  // namespace accelplan
