#include <algorithm>
#include <array>
#include <bit>

#include "base/error.hpp"
#include "base/limits.hpp"
#include "base/text.hpp"
#include "mesh/mesh.hpp"

namespace accelplan {
namespace {

bool has_axis(AxisSet set, size_t axis) { return (set >> axis & 1) != 0; }

AxisSet axis_bit(std::span<const Axis> axes, std::string_view name) {
  const auto found = std::ranges::find(axes, name, &Axis::name);
  return found != axes.end() ? AxisSet{1} << (found - axes.begin()) : 0;
}

std::vector<std::string_view> names_in(std::span<const Axis> axes, AxisSet set) {
  std::vector<std::string_view> names;
  for (size_t i = 0; i < axes.size(); ++i) {
    if (has_axis(set, i)) names.emplace_back(axes[i].name);
  }
  return names;
}

// Naming axes out of order could mean a transposition, which PyTorch refuses too.
AxisSet axes_in_order(const Mesh &mesh, std::string_view names) {
  const AxisSet set = mesh.axes_named(names);
  const std::string in_order = join(names_in(mesh.axes(), set), "-");
  if (in_order != names) {
    fail(Status::invalid_argument, "axis_order", "the axes must keep the mesh's order: {}, not {}", quote(in_order),
         quote(names));
  }
  return set;
}

}  // namespace

AxisSet Mesh::axes_named(std::string_view names) const {
  AxisSet set = axis_bit(axes_, names);
  if (set != 0) return set;
  for (size_t start = 0; start <= names.size();) {
    const std::string_view name = names.substr(start, names.find('-', start) - start);
    const AxisSet bit = axis_bit(axes_, name);
    if (bit == 0) {
      const auto known = names_in(axes_, ~AxisSet{0});
      fail(Status::not_found, "unknown_axis", "the mesh has no axis {}; name some of {}, joined by hyphens",
           quote(name), quote(join(known, "-")));
    }
    if ((set & bit) != 0) fail(Status::invalid_argument, "duplicate", "the axis {} is named twice", quote(name));
    set |= bit;
    start += name.size() + 1;
  }
  return set;
}

int64_t Mesh::group_size(AxisSet set) const {
  int64_t size = 1;
  for (size_t i = 0; i < axes_.size(); ++i) size *= has_axis(set, i) ? axes_[i].size : 1;
  return size;
}

int64_t Mesh::index_in_group(AxisSet set, int64_t rank) const {
  int64_t index = 0;
  for (size_t i = 0; i < axes_.size(); ++i) {
    if (has_axis(set, i)) index = index * axes_[i].size + coordinate(rank, i);
  }
  return index;
}

// Counts like an odometer through the axes of each set in turn, the last fastest, and writes the ids that it passes.
void Mesh::walk(std::initializer_list<AxisSet> sets, int64_t first_rank, std::span<int64_t> out) const {
  struct Wheel {
    int64_t size, stride, position;
  };
  std::array<Wheel, limits::kRank> wheels;
  size_t count = 0;
  for (const AxisSet set : sets) {
    for (size_t i = 0; i < axes_.size(); ++i) {
      if (has_axis(set, i) && axes_[i].size > 1) wheels[count++] = {axes_[i].size, strides_[i], 0};
    }
  }
  const Wheel inner = count > 0 ? wheels[--count] : Wheel{1, 0, 0};
  int64_t rank = first_rank;
  while (!out.empty()) {
    const size_t run = std::min(out.size(), static_cast<size_t>(inner.size));
    for (size_t i = 0; i < run; ++i) out[i] = id_at(rank + static_cast<int64_t>(i) * inner.stride);
    out = out.subspan(run);
    for (size_t i = count; i-- > 0;) {
      Wheel &wheel = wheels[i];
      rank += wheel.stride;
      if (++wheel.position < wheel.size) break;
      rank -= wheel.size * wheel.stride;
      wheel.position = 0;
    }
  }
}

void Mesh::write_group(AxisSet set, int64_t rank, std::span<int64_t> out) const {
  int64_t first_rank = rank;
  for (size_t i = 0; i < axes_.size(); ++i) first_rank -= has_axis(set, i) ? coordinate(rank, i) * strides_[i] : 0;
  walk({set}, first_rank, out.first(std::min(out.size(), static_cast<size_t>(group_size(set)))));
}

void Mesh::write_groups(AxisSet set, std::span<int64_t> out) const {
  walk({~set, set}, 0, out.first(std::min(out.size(), static_cast<size_t>(size_))));
}

Mesh Mesh::submesh(std::string_view names, int64_t id) const {
  const AxisSet set = axes_in_order(*this, names);
  std::vector<int64_t> ids(static_cast<size_t>(group_size(set)));
  write_group(set, rank_of(id), ids);
  std::vector<Axis> axes;
  for (size_t i = 0; i < axes_.size(); ++i) {
    if (has_axis(set, i)) axes.push_back(axes_[i]);
  }
  return Mesh(name_, std::move(axes), ids).with_records(records_->among(ids));
}

Mesh Mesh::flattened(std::string_view names, std::string_view merged_name) const {
  const AxisSet set = axes_in_order(*this, names);
  const auto first = static_cast<size_t>(std::countr_zero(set));
  const AxisSet before = (AxisSet{1} << first) - 1;
  std::vector<int64_t> ids(static_cast<size_t>(size_));
  walk({before, set, ~(before | set)}, 0, ids);

  std::vector<Axis> axes;
  for (size_t i = 0; i < axes_.size(); ++i) {
    if (i == first) {
      axes.push_back(
          {merged_name.empty() ? join(names_in(axes_, set), "_") : std::string(merged_name), group_size(set)});
    } else if (!has_axis(set, i)) {
      axes.push_back(axes_[i]);
    }
  }
  Mesh flat(name_, std::move(axes), ids);
  flat.records_ = records_;
  return flat;
}

}  // namespace accelplan
