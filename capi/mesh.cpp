#include "mesh.hpp"

#include "base/file.hpp"
#include "base/limits.hpp"
#include "mesh/rank_orders.hpp"
#include "mesh/saved.hpp"

using namespace accelplan;
using namespace accelplan::capi;

namespace {

AxisSet input_axes(const Mesh &mesh, const char *axes) { return mesh.axes_named(required_text(axes, "axes")); }

}  // namespace

accelplan_status accelplan_mesh_create(const char *name, const int64_t *sizes, int64_t size_count, const int64_t *ids,
                                       int64_t id_count, const char *const *axis_names, int64_t axis_name_count,
                                       accelplan_mesh **out_mesh, accelplan_error **out_error) {
  return make_mesh(out_mesh, out_error, [&] {
    const auto shape = input_array(sizes, size_count, "sizes");
    const auto names = input_array(axis_names, axis_name_count, "axis_names");
    if (size_count > limits::kRank) fail(Status::limit, "too_large", "a mesh has at most {} axes", limits::kRank);
    if (!names.empty() && names.size() != shape.size()) {
      fail(Status::invalid_argument, "bad_shape", "there are {} axes, but {} names", shape.size(), names.size());
    }
    std::vector<Axis> axes(shape.size());
    for (size_t i = 0; i < axes.size(); ++i) {
      axes[i] = {std::string(names.empty() ? "" : required_text(names[i], "an axis's name")), shape[i]};
    }
    const std::string label(optional_text(name));
    return id_count == 0 ? Mesh(label, std::move(axes))
                         : Mesh(label, std::move(axes), input_array(ids, id_count, "ids"));
  });
}

accelplan_status accelplan_mesh_from_text(const char *text, const char *order, accelplan_mesh **out_mesh,
                                          accelplan_error **out_error) {
  return make_mesh(out_mesh, out_error, [&] {
    return Mesh("", arrange_axes(parse_axes(required_text(text, "text")), optional_text(order)));
  });
}

accelplan_status accelplan_mesh_from_megatron(int64_t tp, int64_t cp, int64_t ep, int64_t dp, int64_t pp,
                                              const char *order, int64_t rank_offset, accelplan_mesh **out_mesh,
                                              accelplan_error **out_error) {
  return make_mesh(out_mesh, out_error, [&] {
    const Axis sizes[] = {{"tp", tp}, {"cp", cp}, {"ep", ep}, {"dp", dp}, {"pp", pp}};
    return Mesh("", megatron_axes(sizes, optional_text(order)), rank_offset);
  });
}

accelplan_status accelplan_mesh_from_vllm(int64_t tp, int64_t pcp, int64_t pp, int64_t dp, accelplan_mesh **out_mesh,
                                          accelplan_error **out_error) {
  return make_mesh(out_mesh, out_error, [&] {
    const Axis sizes[] = {{"tp", tp}, {"pcp", pcp}, {"pp", pp}, {"dp", dp}};
    return Mesh("", vllm_axes(sizes));
  });
}

accelplan_status accelplan_mesh_from_buffer(const char *data, int64_t size, const char *label,
                                            accelplan_mesh **out_mesh, accelplan_error **out_error) {
  return make_mesh(out_mesh, out_error, [&] { return mesh_from_json(input_buffer(data, size), optional_text(label)); });
}

accelplan_status accelplan_mesh_from_path(const char *path, accelplan_mesh **out_mesh, accelplan_error **out_error) {
  return make_mesh(out_mesh, out_error, [&] {
    const std::string file(required_text(path, "path"));
    return mesh_from_json(read_file(file), file);
  });
}

const char *accelplan_mesh_name(const accelplan_mesh *mesh) {
  return mesh != nullptr ? mesh->value->name().c_str() : nullptr;
}

int64_t accelplan_mesh_size(const accelplan_mesh *mesh) { return mesh != nullptr ? mesh->value->size() : -1; }

int64_t accelplan_mesh_axis_count(const accelplan_mesh *mesh) {
  return mesh != nullptr ? std::ssize(mesh->value->axes()) : -1;
}

const char *accelplan_mesh_axis_name(const accelplan_mesh *mesh, int64_t index) {
  const int64_t count = accelplan_mesh_axis_count(mesh);
  if (mesh == nullptr || index < -count || index >= count) return nullptr;
  return mesh->value->axes()[static_cast<size_t>(index < 0 ? index + count : index)].name.c_str();
}

accelplan_status accelplan_mesh_shape(const accelplan_mesh *mesh, int64_t *out_sizes, int64_t capacity,
                                      int64_t *out_count, accelplan_error **out_error) {
  return guarded(out_error, [&] {
    output(out_count, "out_count");
    const auto axes = mesh_of(mesh).axes();
    const auto sizes = output_span(std::ssize(axes), out_sizes, capacity, out_count);
    for (size_t i = 0; i < sizes.size(); ++i) sizes[i] = axes[i].size;
  });
}

accelplan_status accelplan_mesh_ids(const accelplan_mesh *mesh, int64_t *out_ids, int64_t capacity, int64_t *out_count,
                                    accelplan_error **out_error) {
  return guarded(out_error, [&] {
    output(out_count, "out_count");
    const Mesh &grid = mesh_of(mesh);
    grid.write_groups(0, output_span(grid.size(), out_ids, capacity, out_count));
  });
}

accelplan_bool accelplan_mesh_contains(const accelplan_mesh *mesh, int64_t id) {
  return mesh != nullptr && mesh->value->find_rank(id);
}

accelplan_status accelplan_mesh_coordinates(const accelplan_mesh *mesh, int64_t id, int64_t *out_coordinates,
                                            int64_t capacity, int64_t *out_count, accelplan_error **out_error) {
  return guarded(out_error, [&] {
    output(out_count, "out_count");
    const Mesh &grid = mesh_of(mesh);
    const int64_t rank = grid.rank_of(id);
    const auto coordinates = output_span(std::ssize(grid.axes()), out_coordinates, capacity, out_count);
    for (size_t i = 0; i < coordinates.size(); ++i) coordinates[i] = grid.coordinate(rank, i);
  });
}

accelplan_status accelplan_mesh_id_at(const accelplan_mesh *mesh, const int64_t *coordinates, int64_t coordinate_count,
                                      int64_t *out_id, accelplan_error **out_error) {
  return guarded(out_error, [&] {
    int64_t &id = output(out_id, "out_id");
    const Mesh &grid = mesh_of(mesh);
    id = grid.id_at(grid.rank_at(input_array(coordinates, coordinate_count, "coordinates")));
  });
}

accelplan_status accelplan_mesh_group_size(const accelplan_mesh *mesh, const char *axes, int64_t *out_size,
                                           accelplan_error **out_error) {
  return guarded(out_error, [&] {
    int64_t &size = output(out_size, "out_size");
    const Mesh &grid = mesh_of(mesh);
    size = grid.group_size(input_axes(grid, axes));
  });
}

accelplan_status accelplan_mesh_group(const accelplan_mesh *mesh, const char *axes, int64_t id, int64_t *out_ids,
                                      int64_t capacity, int64_t *out_count, accelplan_error **out_error) {
  return guarded(out_error, [&] {
    output(out_count, "out_count");
    const Mesh &grid = mesh_of(mesh);
    const AxisSet set = input_axes(grid, axes);
    const int64_t rank = grid.rank_of(id);
    grid.write_group(set, rank, output_span(grid.group_size(set), out_ids, capacity, out_count));
  });
}

accelplan_status accelplan_mesh_index_in_group(const accelplan_mesh *mesh, const char *axes, int64_t id,
                                               int64_t *out_index, accelplan_error **out_error) {
  return guarded(out_error, [&] {
    int64_t &index = output(out_index, "out_index");
    const Mesh &grid = mesh_of(mesh);
    const AxisSet set = input_axes(grid, axes);
    index = grid.index_in_group(set, grid.rank_of(id));
  });
}

accelplan_status accelplan_mesh_groups(const accelplan_mesh *mesh, const char *axes, int64_t *out_ids, int64_t capacity,
                                       int64_t *out_count, accelplan_error **out_error) {
  return guarded(out_error, [&] {
    output(out_count, "out_count");
    const Mesh &grid = mesh_of(mesh);
    const AxisSet set = input_axes(grid, axes);
    grid.write_groups(set, output_span(grid.size(), out_ids, capacity, out_count));
  });
}

accelplan_status accelplan_mesh_submesh(const accelplan_mesh *mesh, const char *axes, int64_t id,
                                        accelplan_mesh **out_mesh, accelplan_error **out_error) {
  return make_mesh(out_mesh, out_error, [&] { return mesh_of(mesh).submesh(required_text(axes, "axes"), id); });
}

accelplan_status accelplan_mesh_flatten(const accelplan_mesh *mesh, const char *axes, const char *axis_name,
                                        accelplan_mesh **out_mesh, accelplan_error **out_error) {
  return make_mesh(out_mesh, out_error,
                   [&] { return mesh_of(mesh).flattened(required_text(axes, "axes"), optional_text(axis_name)); });
}

accelplan_bool accelplan_mesh_equal(const accelplan_mesh *mesh, const accelplan_mesh *other) {
  return mesh != nullptr && other != nullptr && *mesh->value == *other->value;
}

accelplan_status accelplan_mesh_to_text(const accelplan_mesh *mesh, char **out_text, accelplan_error **out_error) {
  return guarded(out_error, [&] {
    auto &result = output(out_text, "out_text");
    result = owned_string(mesh_text(mesh_of(mesh)));
  });
}

accelplan_status accelplan_mesh_to_json(const accelplan_mesh *mesh, char **out_json, accelplan_error **out_error) {
  return accelplan_mesh_groups_to_json(mesh, nullptr, 0, out_json, out_error);
}

accelplan_status accelplan_mesh_groups_to_json(const accelplan_mesh *mesh, const char *const *axes, int64_t axes_count,
                                               char **out_json, accelplan_error **out_error) {
  return guarded(out_error, [&] {
    auto &result = output(out_json, "out_json");
    std::vector<std::string_view> groups;
    for (const char *names : input_array(axes, axes_count, "axes")) groups.push_back(required_text(names, "axes"));
    result = owned_string(mesh_json(mesh_of(mesh), groups));
  });
}

void accelplan_mesh_free(accelplan_mesh *mesh) { delete mesh; }
