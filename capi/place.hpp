#pragma once

#include <vector>

#include "call.hpp"
#include "place/availability.hpp"
#include "place/placement.hpp"

// What placing with and without a cluster share.
namespace accelplan::capi {

inline PlaceRequest place_request(int64_t count, int64_t per_machine, int64_t memory_bytes, const int64_t *required_ids,
                                  int64_t required_count) {
  return {count, per_machine == -1 ? 0 : per_machine, memory_bytes == -1 ? 0 : memory_bytes,
          input_array(required_ids, required_count, "required_ids")};
}

struct PlacementOutputs {
  int64_t *ids, capacity, *count, *limiting_position, *bottleneck_bytes_per_s;
  accelplan_bool *optimal;

  void clear() const {
    output(count, "out_count");
    required(limiting_position, "out_limiting_position") = -1;
    required(bottleneck_bytes_per_s, "out_bottleneck_bytes_per_s") = -1;
    output(optimal, "out_optimal");
    check_array(ids, capacity, "out_ids");
  }

  // `place(ring)` works in the caller's array when the ring fits there.
  template <typename Place>
  void fill(int64_t ring_size, const Place &place) const {
    std::vector<int64_t> spill(ring_size > capacity ? ring_size : 0);
    const Placement placement = place(spill.empty() ? std::span(ids, ring_size) : std::span(spill));
    *optimal = placement.optimal ? 1 : 0;
    if (!placement.placed) return;
    if (!spill.empty()) std::copy_n(spill.begin(), capacity, ids);
    *count = ring_size;
    *limiting_position = placement.limiting_position;
    if (placement.limiting_link.bytes_per_s > 0) *bottleneck_bytes_per_s = placement.limiting_link.bytes_per_s;
  }
};

void output_free_ids(const std::vector<FreeDevice> &free, int64_t *out_ids, int64_t capacity, int64_t *out_count);

}  // namespace accelplan::capi
