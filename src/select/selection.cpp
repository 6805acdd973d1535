#include "select/selection.hpp"

#include <algorithm>
#include <numeric>

#include "base/error.hpp"
#include "base/suggest.hpp"
#include "base/text.hpp"
#include "select/runtime.hpp"

namespace accelplan {
namespace {

// Machines that are alike give the same warning, and thousands that are not must not give thousands.
void add_warning(Selection &selection, std::string warning) {
  constexpr size_t kMostWarnings = 20;
  if (warning.empty() || selection.warnings.size() >= kMostWarnings) return;
  if (std::ranges::count(selection.warnings, warning) == 0) selection.warnings.push_back(std::move(warning));
}

void check_settings(Selection &selection, std::span<const std::string> settings) {
  for (const std::string_view setting : settings) {
    const std::string_view name = setting.substr(0, setting.find('='));
    if (name.size() == setting.size()) {
      fail(Status::invalid_argument, "bad_setting", "a variable is written NAME=VALUE, not {}", quote(setting));
    }
    if (name == "NVIDIA_VISIBLE_DEVICES") {
      add_warning(selection, format("{} is not applied: it acts when a container starts, not in one", name));
    } else if (contains(to_lower(name), "visib") && std::ranges::count(kVisibilityVariables, name) == 0) {
      add_warning(selection, format("{} is not applied{}", quote(name), did_you_mean(name, kVisibilityVariables)));
    }
  }
}

// The visible devices of all machines, in order.
struct VisiblePool {
  std::vector<int64_t> devices;
  std::vector<std::pair<int64_t, int64_t>> machines;  // each that has devices, and where its own end
};

VisiblePool gather_visible(Selection &selection, const Topology &topology, std::span<const std::string> settings) {
  VisiblePool pool;
  for (int64_t machine = 0; machine < std::ssize(topology.machines()); ++machine) {
    if (topology.layout_of(machine).devices().empty()) continue;
    VisibleDevices visible = visible_devices(topology, machine, settings);
    for (std::string &warning : visible.warnings) add_warning(selection, std::move(warning));
    if (visible.slice && std::ssize(topology.machines()) > 1) {
      fail(Status::invalid_argument, "visibility", "a MIG id names a slice of one machine, and there are several");
    }
    selection.slice = std::move(visible.slice);
    for (const int64_t index : visible.indices) {
      pool.devices.push_back(index < 0 ? -1 : topology.first_device(machine) + index);
    }
    pool.machines.emplace_back(machine, std::ssize(pool.devices));
  }
  return pool;
}

struct NamedDevice {
  std::string uuid;  // in lower case
  int64_t id;
  std::optional<VisibleSlice> slice;
};

std::vector<NamedDevice> sorted_uuids(const Topology &topology, const VisiblePool &pool,
                                      const std::optional<VisibleSlice> &only_slice) {
  if (only_slice) return {{to_lower(only_slice->id), 0, only_slice}};
  std::vector<NamedDevice> named;
  for (int64_t id = 0; id < std::ssize(pool.devices); ++id) {
    const int64_t device = pool.devices[static_cast<size_t>(id)], machine_id = topology.machine_of(device);
    const int64_t index = device - topology.first_device(machine_id);
    const Machine &machine = topology.machines()[static_cast<size_t>(machine_id)];
    if (!machine.uuids.empty()) named.push_back({to_lower(machine.uuids[static_cast<size_t>(index)]), id});
    int32_t slice = 0;
    for (const std::string &uuid : slice_uuids_of(machine, index)) {
      named.push_back({to_lower(uuid), id, VisibleSlice{uuid, slice++}});
    }
  }
  std::ranges::sort(named, {}, &NamedDevice::uuid);
  return named;
}

void resolve_uuids(Selection &selection, DeviceSpec &spec, const Topology &topology, const VisiblePool &pool) {
  const std::vector<NamedDevice> named = sorted_uuids(topology, pool, selection.slice);
  for (const auto &[position, written] : spec.uuids) {
    const std::string prefix = to_lower(written);
    const auto fits = [&](auto entry) { return entry != named.end() && entry->uuid.starts_with(prefix); };
    const auto found = std::ranges::lower_bound(named, prefix, {}, &NamedDevice::uuid);
    if (!fits(found)) fail(Status::not_found, "not_available", "no visible device has the UUID {}", quote(written));
    if (fits(found + 1)) fail(Status::invalid_argument, "ambiguous", "several UUIDs start with {}", quote(written));
    if (found->slice && spec.ids.size() > 1) {
      fail(Status::invalid_argument, "visibility", "a process that uses a MIG slice can use no other device");
    }
    spec.ids[position] = found->id;
    selection.slice = found->slice;
  }
  spec.uuids.clear();
}

// The `count` least busy of these devices, as ascending positions.
std::vector<int64_t> least_busy(std::span<const int64_t> devices, size_t count, const DeviceLoad &load) {
  std::vector<std::pair<int64_t, int64_t>> ranked;
  for (const int64_t device : devices) ranked.emplace_back(device < 0 ? 0 : load(device), std::ssize(ranked));
  std::ranges::sort(ranked);
  std::vector<int64_t> positions;
  for (const auto &entry : std::span(ranked).first(count)) positions.push_back(entry.second);
  std::ranges::sort(positions);
  return positions;
}

// Applies the spec to the pool's devices from `first` up to `end`.
void take_devices(Selection &selection, const DeviceSpec &spec, const VisiblePool &pool, int64_t first, int64_t end,
                  bool torchelastic, const DeviceLoad &load) {
  const int64_t count = end - first;
  std::vector<int64_t> ids = resolve_spec(spec, {.gpus = count, .torchelastic = torchelastic});
  if (spec.form == DeviceSpec::Form::count && std::ssize(ids) < count && load) {
    ids = least_busy(std::span(pool.devices).subspan(first, count), ids.size(), load);
  }
  if (ids.empty() || ids.front() == 0) add_warning(selection, count_or_index_warning(spec, count));
  if (std::ssize(ids) > count) {
    add_warning(selection, "under torchelastic with one visible device, the ids are not checked");
    selection.ids = ids;
    selection.physical = pool.devices;
    return;
  }
  for (const int64_t id : ids) {
    selection.ids.push_back(first + id);
    selection.physical.push_back(pool.devices[static_cast<size_t>(first + id)]);
  }
}

Selection narrow(const Topology &topology, std::optional<std::string_view> text, std::span<const std::string> settings,
                 const DeviceLoad &load) {
  Selection selection;
  DeviceSpec spec = text ? DeviceSpec::from_text(*text) : DeviceSpec{};
  check_settings(selection, settings);
  VisiblePool pool = gather_visible(selection, topology, settings);
  if (!text) {
    selection.ids.resize(pool.devices.size());
    std::iota(selection.ids.begin(), selection.ids.end(), 0);
    selection.physical = std::move(pool.devices);
  } else if (!spec.uuids.empty() || pool.machines.size() <= 1) {
    if (!spec.uuids.empty()) resolve_uuids(selection, spec, topology, pool);
    take_devices(selection, spec, pool, 0, std::ssize(pool.devices),
                 setting_value(settings, kTorchelasticRun).has_value(), load);
  } else {
    int64_t first = 0;
    const auto is_free = [&](int64_t device) { return !load || device < 0 || load(device) < INT64_MAX; };
    for (const auto &[machine, end] : pool.machines) {
      try {
        if (first == end || std::any_of(pool.devices.begin() + first, pool.devices.begin() + end, is_free))
          take_devices(selection, spec, pool, first, end, false, load);
      } catch (const Error &error) {
        fail(error.status(), error.reason(), "{} (the devices are chosen on each machine, here {})", error.detail(),
             quote(topology.machines()[static_cast<size_t>(machine)].name));
      }
      first = end;
    }
  }
  if (selection.ids.empty()) selection.slice.reset();
  return selection;
}

void add_environment(Selection &selection, const Topology &topology, std::span<const std::string> settings) {
  if (selection.slice) {
    selection.env = NamedTexts{{std::string(kCudaVisible), selection.slice->id}};
    return;
  }
  const std::vector<int64_t> &all = selection.physical;
  const int64_t machine = all.empty() ? 0 : topology.machine_of(all.front());
  std::vector<int64_t> own;
  std::ranges::copy_if(all, std::back_inserter(own), [&](int64_t id) { return topology.machine_of(id) == machine; });
  selection.env = child_environment(topology, own, settings);
  if (!std::ranges::is_sorted(own) && !environment_keeps_order(topology.layout_of(machine))) {
    add_warning(selection, "this runtime cannot reorder devices: a child sees them in ascending order");
  }
}

}  // namespace

Selection select_devices(const Topology &topology, std::optional<std::string_view> spec,
                         std::span<const std::string> settings) {
  Selection selection = narrow(topology, spec, settings, [&](int64_t device) {
    const int64_t machine = topology.machine_of(device);
    const std::vector<bool> &allocated = topology.machines()[static_cast<size_t>(machine)].allocated;
    return !allocated.empty() && allocated[static_cast<size_t>(device - topology.first_device(machine))] ? 1 : 0;
  });
  try {
    add_environment(selection, topology, settings);
  } catch (const Error &error) {
    add_warning(selection, format("no environment shows a child these devices: {}", error.detail()));
  }
  return selection;
}

Selection remaining_devices(const Topology &topology, std::optional<std::string_view> spec,
                            std::span<const std::string> settings, const DeviceLoad &load) {
  Selection selection = narrow(topology, spec, settings, load);
  if (std::ranges::count(selection.physical, -1) > 0) {
    fail(Status::not_found, "not_available", "no card of this hardware is known to hold the slice {}",
         quote(selection.slice->id));
  }
  return selection;
}

Selection select_physical(const Topology &topology, std::span<const int64_t> devices,
                          std::span<const std::string> settings) {
  Selection selection{.physical = {devices.begin(), devices.end()}};
  check_settings(selection, settings);
  selection.env = child_environment(topology, devices, settings);
  if (!devices.empty() && !environment_keeps_order(topology.layout_of(topology.machine_of(devices.front())))) {
    std::ranges::sort(selection.physical);
  }
  selection.ids.resize(devices.size());
  std::iota(selection.ids.begin(), selection.ids.end(), 0);
  return selection;
}

}  // namespace accelplan
