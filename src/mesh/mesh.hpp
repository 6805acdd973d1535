#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "mesh/records.hpp"

namespace accelplan {

struct Axis {
  std::string name;  // empty for the default: d0, d1, ...
  int64_t size = 1;
  bool operator==(const Axis &) const = default;
};

// Some of a mesh's axes: a bit for each, by index.
using AxisSet = uint32_t;

// Devices on a grid with named axes, of which the last varies fastest. A device's rank is its place in that order.
// Immutable, and cheap to copy.
class Mesh {
 public:
  // The ids count up from `first_id`. With no axes the mesh is empty.
  Mesh(std::string name, std::vector<Axis> axes, int64_t first_id = 0);
  Mesh(std::string name, std::vector<Axis> axes, std::span<const int64_t> ids);

  const std::string &name() const { return name_; }
  std::span<const Axis> axes() const { return axes_; }
  int64_t size() const { return size_; }
  const MeshRecords &records() const { return *records_; }

  int64_t id_at(int64_t rank) const { return table_ ? table_->ids[static_cast<size_t>(rank)] : first_id_ + rank; }
  std::optional<int64_t> find_rank(int64_t id) const;
  // Throws for a device that is not in the mesh.
  int64_t rank_of(int64_t id) const;
  int64_t coordinate(int64_t rank, size_t axis) const { return rank / strides_[axis] % axes_[axis].size; }
  int64_t rank_at(std::span<const int64_t> coordinates) const;

  // From one name, or several joined by hyphens: "dp-tp".
  AxisSet axes_named(std::string_view names) const;
  int64_t group_size(AxisSet set) const;
  int64_t index_in_group(AxisSet set, int64_t rank) const;
  // The devices that agree with `rank` on every other axis, in the mesh's order: as many as `out` holds.
  void write_group(AxisSet set, int64_t rank, std::span<int64_t> out) const;
  // Every group, one after another, likewise. With no axes these are the mesh's ids.
  void write_groups(AxisSet set, std::span<int64_t> out) const;

  // The mesh over these axes that holds device `id`.
  Mesh submesh(std::string_view names, int64_t id) const;
  // This mesh with these axes merged into one, in the place of the first. Its default name is theirs, joined by "_".
  Mesh flattened(std::string_view names, std::string_view merged_name) const;

  Mesh with_name(std::string name) const;
  Mesh with_records(MeshRecords records) const;
  // Refuses a device that hardware of this size lacks.
  void check_ids_below(int64_t device_count) const;
  // Each refuses a record that does not belong in this mesh.
  void check(const DeviceRecord &device) const;
  void check(const LinkRecord &link) const;

  bool operator==(const Mesh &other) const;

 private:
  // Only for ids that do not simply count up.
  struct IdTable {
    std::vector<int64_t> ids;
    std::vector<int32_t> ranks_by_id;
  };

  void walk(std::initializer_list<AxisSet> sets, int64_t first_rank, std::span<int64_t> out) const;

  std::string name_;
  std::vector<Axis> axes_;
  std::vector<int64_t> strides_;
  int64_t size_ = 0, first_id_ = 0;
  std::shared_ptr<const IdTable> table_;
  std::shared_ptr<const MeshRecords> records_;
};

}  // namespace accelplan
