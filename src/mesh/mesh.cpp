#include "mesh/mesh.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/error.hpp"
#include "base/limits.hpp"
#include "base/text.hpp"

namespace accelplan {
namespace {

void check_label(std::string_view what, std::string_view text) {
  if (valid_utf8(text) != text || text.find('\0') != std::string_view::npos) {
    fail(Status::invalid_argument, "encoding", "{} must be UTF-8 text", what);
  }
}

template <typename Number>
void check_figure(std::string_view what, const std::optional<Number> &figure) {
  if (figure && !(*figure >= 0 && std::isfinite(static_cast<double>(*figure)))) {
    fail(Status::invalid_argument, "bad_record", "{} must be a number that is 0 or more, not {}", what, *figure);
  }
}

}  // namespace

Mesh::Mesh(std::string name, std::vector<Axis> axes, int64_t first_id)
    : name_(std::move(name)), axes_(std::move(axes)), first_id_(first_id), records_(std::make_shared<MeshRecords>()) {
  check_label("a mesh's name", name_);
  if (std::ssize(axes_) > limits::kRank) {
    fail(Status::limit, "too_large", "a mesh has at most {} axes, not {}", limits::kRank, axes_.size());
  }
  strides_.resize(axes_.size());
  size_ = axes_.empty() ? 0 : 1;
  for (size_t i = axes_.size(); i-- > 0;) {
    Axis &axis = axes_[i];
    if (axis.name.empty()) axis.name = format("d{}", i);
    check_label("an axis's name", axis.name);
    if (std::ranges::count(std::span(axes_).subspan(i), axis.name, &Axis::name) > 1) {
      fail(Status::invalid_argument, "duplicate", "two axes are named {}", quote(axis.name));
    }
    if (axis.size < 1) {
      fail(Status::invalid_argument, "bad_shape", "the size of {} must be 1 or more, not {}", quote(axis.name),
           axis.size);
    }
    if (axis.size > limits::kDevices / size_) {
      fail(Status::limit, "too_large", "a mesh has at most {} devices", limits::kDevices);
    }
    strides_[i] = size_;
    size_ *= axis.size;
  }
  if (first_id < 0 || first_id > INT64_MAX - std::max<int64_t>(size_ - 1, 0)) {
    fail(Status::invalid_argument, "bad_id", "device ids cannot start at {}", first_id);
  }
}

Mesh::Mesh(std::string name, std::vector<Axis> axes, std::span<const int64_t> ids)
    : Mesh(std::move(name), std::move(axes)) {
  if (std::ssize(ids) != size_) {
    fail(Status::invalid_argument, "bad_shape", "the shape holds {} devices, but there are {} ids", size_, ids.size());
  }
  if (ids.empty()) return;
  if (const int64_t least = std::ranges::min(ids); least < 0) {
    fail(Status::invalid_argument, "bad_id", "a device id must not be negative, as {} is", least);
  }
  first_id_ = ids.front();
  if (std::ranges::adjacent_find(ids, [](int64_t a, int64_t b) { return b - a != 1; }) == ids.end()) return;

  IdTable table{{ids.begin(), ids.end()}, std::vector<int32_t>(ids.size())};
  const auto id_of = [&](int32_t rank) { return ids[static_cast<size_t>(rank)]; };
  std::iota(table.ranks_by_id.begin(), table.ranks_by_id.end(), 0);
  std::ranges::sort(table.ranks_by_id, {}, id_of);
  if (const auto twice = std::ranges::adjacent_find(table.ranks_by_id, {}, id_of); twice != table.ranks_by_id.end()) {
    fail(Status::invalid_argument, "duplicate", "device {} is in the mesh twice", id_of(*twice));
  }
  table_ = std::make_shared<IdTable>(std::move(table));
}

std::optional<int64_t> Mesh::find_rank(int64_t id) const {
  if (!table_) return id >= first_id_ && id - first_id_ < size_ ? std::optional(id - first_id_) : std::nullopt;
  const auto found = std::ranges::lower_bound(table_->ranks_by_id, id, {}, [&](int32_t rank) { return id_at(rank); });
  if (found == table_->ranks_by_id.end() || id_at(*found) != id) return std::nullopt;
  return *found;
}

int64_t Mesh::rank_of(int64_t id) const {
  const auto rank = find_rank(id);
  if (!rank) fail(Status::not_found, "not_in_mesh", "device {} is not in the mesh", id);
  return *rank;
}

int64_t Mesh::rank_at(std::span<const int64_t> coordinates) const {
  if (coordinates.size() != axes_.size() || axes_.empty()) {
    fail(Status::invalid_argument, "bad_coordinates", "the mesh has {} axes, and there are {} coordinates",
         axes_.size(), coordinates.size());
  }
  int64_t rank = 0;
  for (size_t i = 0; i < axes_.size(); ++i) {
    if (coordinates[i] < 0 || coordinates[i] >= axes_[i].size) {
      fail(Status::invalid_argument, "bad_coordinates", "the coordinate of {} must be from 0 to {}, not {}",
           quote(axes_[i].name), axes_[i].size - 1, coordinates[i]);
    }
    rank += coordinates[i] * strides_[i];
  }
  return rank;
}

Mesh Mesh::with_name(std::string name) const {
  check_label("a mesh's name", name);
  Mesh renamed = *this;
  renamed.name_ = std::move(name);
  return renamed;
}

Mesh Mesh::with_records(MeshRecords records) const {
  for (const DeviceRecord &device : records.devices()) check(device);
  for (const LinkRecord &link : records.links()) check(link);
  Mesh described = *this;
  described.records_ = std::make_shared<MeshRecords>(std::move(records));
  return described;
}

void Mesh::check_ids_below(int64_t device_count) const {
  if (size_ == 0) return;
  const int64_t greatest = id_at(table_ ? table_->ranks_by_id.back() : size_ - 1);
  if (greatest < device_count) return;
  fail(Status::not_found, "not_available", "the mesh{} has device {}, but the hardware has only {} devices",
       name_.empty() ? "" : " " + quote(name_), greatest, device_count);
}

void Mesh::check(const DeviceRecord &device) const {
  rank_of(device.id);
  check_label("a device's type", device.type);
  check_figure("a local id", std::optional(device.local_id));
  check_figure("a machine id", std::optional(device.machine_id));
  check_figure("single_precision_flops", device.single_precision_flops);
  check_figure("double_precision_flops", device.double_precision_flops);
  check_figure("memory_bytes", device.memory_bytes);
  check_figure("clock_ghz", device.clock_ghz);
}

void Mesh::check(const LinkRecord &link) const {
  rank_of(link.source);
  rank_of(link.target);
  check_label("a link's type", link.type);
  check_figure("bytes_per_s", link.bytes_per_s);
  check_figure("latency", link.latency);
}

bool Mesh::operator==(const Mesh &other) const {
  const bool same_table = table_ && other.table_ ? table_->ids == other.table_->ids : table_ == other.table_;
  return name_ == other.name_ && axes_ == other.axes_ && first_id_ == other.first_id_ && same_table &&
         *records_ == *other.records_;
}

}  // namespace accelplan
