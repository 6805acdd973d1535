#include "place.hpp"

#include <array>

#include "accelplan/place.h"
#include "base/text.hpp"
#include "base/units.hpp"
#include "topology.hpp"

using namespace accelplan;
using namespace accelplan::capi;

namespace {

// Ids on the stack, unless there are many.
class IdBuffer {
 public:
  explicit IdBuffer(size_t size) : many_(size > kFew ? size : 0), ids(size > kFew ? many_.data() : few_.data(), size) {}
  IdBuffer(const Topology &topology, std::span<const char *const> uuids) : IdBuffer(uuids.size()) {
    std::ranges::transform(uuids, ids.begin(),
                           [&](const char *uuid) { return topology.with_uuid(required_text(uuid, "a UUID")).device; });
  }
  IdBuffer(const IdBuffer &) = delete;
  IdBuffer &operator=(const IdBuffer &) = delete;

 private:
  static constexpr size_t kFew = 256;
  std::array<int64_t, kFew> few_;
  std::vector<int64_t> many_;

 public:
  const std::span<int64_t> ids;
};

}  // namespace

void capi::output_free_ids(const std::vector<FreeDevice> &free, int64_t *out_ids, int64_t capacity,
                           int64_t *out_count) {
  std::vector<int64_t> ids(free.size());
  std::ranges::transform(free, ids.begin(), &FreeDevice::id);
  output_array(ids, out_ids, capacity, out_count);
}

accelplan_status accelplan_topology_available_devices(const accelplan_topology *topology, int64_t *out_ids,
                                                      int64_t capacity, int64_t *out_count,
                                                      accelplan_error **out_error) {
  return guarded(out_error, [&] {
    output(out_count, "out_count");
    output_free_ids(free_devices(*required(topology, "topology").value), out_ids, capacity, out_count);
  });
}

accelplan_status accelplan_topology_place(const accelplan_topology *topology, int64_t count, int64_t per_machine,
                                          int64_t memory_bytes, const int64_t *free_ids, int64_t free_count,
                                          const int64_t *required_ids, int64_t required_count, int64_t *out_ids,
                                          int64_t capacity, int64_t *out_count, int64_t *out_limiting_position,
                                          int64_t *out_bottleneck_bytes_per_s, accelplan_bool *out_optimal,
                                          accelplan_error **out_error) {
  return guarded(out_error, [&] {
    const PlacementOutputs outputs{out_ids,    capacity, out_count, out_limiting_position, out_bottleneck_bytes_per_s,
                                   out_optimal};
    outputs.clear();
    const Topology &hardware = *required(topology, "topology").value;
    const auto free = input_array(free_ids, free_count, "free_ids");
    const PlaceRequest request = place_request(count, per_machine, memory_bytes, required_ids, required_count);
    check_request(hardware, request);
    outputs.fill(std::min(count, free_count),
                 [&](std::span<int64_t> ring) { return place_among(hardware, free, request, ring); });
  });
}

accelplan_status accelplan_topology_place_uuids(const accelplan_topology *topology, int64_t count,
                                                const char *const *free_uuids, int64_t free_count,
                                                const char *const *required_uuids, int64_t required_count,
                                                int64_t *out_positions, int64_t capacity, int64_t *out_count,
                                                accelplan_error **out_error) {
  return guarded(out_error, [&] {
    output(out_count, "out_count");
    check_array(out_positions, capacity, "out_positions");
    const Topology &hardware = *required(topology, "topology").value;
    const auto free_names = input_array(free_uuids, free_count, "free_uuids");
    const auto required_names = input_array(required_uuids, required_count, "required_uuids");
    const IdBuffer free(hardware, free_names), needed(hardware, required_names);
    const PlaceRequest request{.count = count, .required = needed.ids};
    check_request(hardware, request);
    const IdBuffer ring(std::min(count, free_count));
    if (!place_among(hardware, free.ids, request, ring.ids).placed) return;

    // Several slices may share a card, so a required one is matched by its own UUID.
    for (int64_t &entry : ring.ids) {
      const int64_t device = entry;
      const auto wanted = std::ranges::find(needed.ids, device);
      if (wanted == needed.ids.end()) {
        entry = std::ranges::find(free.ids, device) - free.ids.begin();
        continue;
      }
      const std::string_view uuid = required_names[wanted - needed.ids.begin()];
      entry = std::ranges::find(free_names, uuid) - free_names.begin();
      if (entry == free_count) return;
    }
    output_array(ring.ids, out_positions, capacity, out_count);
  });
}

accelplan_status accelplan_topology_place_to_json(const accelplan_topology *topology, int64_t count,
                                                  int64_t per_machine, const char *memory, const int64_t *free_ids,
                                                  int64_t free_count, const int64_t *required_ids,
                                                  int64_t required_count, char **out_json,
                                                  accelplan_error **out_error) {
  return guarded(out_error, [&] {
    auto &result = output(out_json, "out_json");
    const Topology &hardware = *required(topology, "topology").value;
    const auto bytes = memory != nullptr ? parse_size(memory) : 0;
    if (!bytes) {
      fail(Status::invalid_argument, "bad_size", "the memory must be a size such as 40GiB, not {}", quote(memory));
    }
    const PlaceRequest request = place_request(count, per_machine, *bytes, required_ids, required_count);
    check_request(hardware, request);
    result = owned_string(placement_to_json(hardware, input_array(free_ids, free_count, "free_ids"), request));
  });
}
