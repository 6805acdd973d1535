#pragma once

#include <memory>

#include "accelplan/mesh.h"
#include "call.hpp"
#include "mesh/mesh.hpp"

struct accelplan_mesh {
  std::shared_ptr<const accelplan::Mesh> value;
};

namespace accelplan::capi {

inline const Mesh &mesh_of(const accelplan_mesh *mesh) { return *required(mesh, "mesh").value; }

template <typename Make>
accelplan_status make_mesh(accelplan_mesh **out_mesh, accelplan_error **out_error, const Make &make) {
  return guarded(out_error, [&] {
    auto &result = output(out_mesh, "out_mesh");
    result = new accelplan_mesh{std::make_shared<const Mesh>(make())};
  });
}

// For an array that is written in place: sets `out_count`, and returns the part that the caller has room for.
inline std::span<int64_t> output_span(int64_t count, int64_t *out_items, int64_t capacity, int64_t *out_count) {
  int64_t &result = output(out_count, "out_count");
  check_array(out_items, capacity, "the output array");
  result = count;
  return {out_items, static_cast<size_t>(std::min(count, capacity))};
}

}  // namespace accelplan::capi
