#pragma once

#include <span>
#include <string>
#include <string_view>

#include "base/document.hpp"
#include "base/json_writer.hpp"
#include "mesh/mesh.hpp"

// A mesh as JSON, alone or inside a topology, and as text.
namespace accelplan {

// `groups` are names of axes, as for Mesh::axes_named(), whose groups are to be listed.
void write_mesh(JsonWriter &json, const Mesh &mesh, std::span<const std::string_view> groups = {});
std::string mesh_json(const Mesh &mesh, std::span<const std::string_view> groups = {});

Mesh mesh_from_json(std::string_view bytes, std::string_view file);
// A topology's list.
std::vector<std::shared_ptr<const Mesh>> read_named_meshes(Node list, int64_t device_count);

// A line for the mesh, and one for each machine, device and link that has a record.
std::string mesh_text(const Mesh &mesh);

}  // namespace accelplan
