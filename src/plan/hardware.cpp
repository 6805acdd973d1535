#include "plan/hardware.hpp"

#include <algorithm>
#include <bit>
#include <numeric>

#include "base/checked.hpp"
#include "base/limits.hpp"
#include "base/text.hpp"
#include "place/mesh_placement.hpp"
#include "select/selection.hpp"

namespace accelplan {
namespace {

// Each pool is searched apart, so a cluster whose every device differs is sampled at this many sizes.
constexpr size_t kMostPoolsPerVendor = 8;

struct UsableDevice {
  int64_t id, machine;
  std::optional<int32_t> slice;
  RankMemory memory;
};

int64_t workers_of(const Accelerator *accelerator) {
  return accelerator != nullptr ? accelerator->workers.value_or(1) : 1;
}

std::string_view vendor_of(const UsableDevice &device) {
  return device.memory.accelerator != nullptr ? std::string_view(device.memory.accelerator->vendor) : "";
}

UsableDevice describe_device(const Topology &topology, const FreeDevice &free, bool memory_is_given) {
  const Device &device = topology.device(free.id);
  const int64_t workers = workers_of(device.accelerator);
  const int64_t total = *free.total_bytes;
  const int64_t driver = free.slice || memory_is_given ? total : device.memory_bytes.value_or(total);
  const int64_t machine = topology.machine_of(free.id);
  const Instance *instance = topology.machines()[static_cast<size_t>(machine)].instance;
  double share = instance != nullptr ? instance->device_fraction : 1;
  if (free.slice && device.usable_bytes)
    share = std::min(1.0, static_cast<double>(total) / static_cast<double>(*device.usable_bytes));
  return {free.id,
          machine,
          free.slice,
          {device.accelerator, total / workers, std::min(free.used_bytes, total) / workers, driver / workers,
           device.usable_is_estimate, share / static_cast<double>(workers)}};
}

bool has_nvlink(const Topology &topology, const UsableDevice &device) {
  const Layout &layout = topology.layout_of(device.machine);
  const int64_t index = device.id - topology.first_device(device.machine);
  for (int64_t other = 0; other < std::ssize(layout.devices()); ++other) {
    if (other != index && layout.link(index, other).type == LinkType::nvl) return true;
  }
  return false;
}

DevicePool make_pool(const Topology &topology, std::span<const UsableDevice> devices) {
  DevicePool pool{
      .weakest = devices.front().memory, .strongest = devices.front().memory, .slice = devices.front().slice};
  pool.workers = workers_of(pool.weakest.accelerator);
  pool.ids.reserve(devices.size());
  bool alike = true;
  int64_t machine = -1;
  for (const UsableDevice &device : devices) {
    pool.ids.push_back(device.id);
    alike &= device.memory == devices.front().memory;
    if (device.memory.free_bytes() < pool.weakest.free_bytes()) pool.weakest = device.memory;
    if (device.memory.free_bytes() > pool.strongest.free_bytes()) pool.strongest = device.memory;
    if (std::exchange(machine, device.machine) != device.machine) {
      pool.machine_ranks.push_back(0);
      pool.is_linked = pool.is_linked || has_nvlink(topology, device);
    }
    pool.machine_ranks.back() += pool.workers;
  }
  std::ranges::sort(pool.machine_ranks, std::greater());
  if (!alike) {
    for (const UsableDevice &device : devices) pool.memory.push_back(device.memory);
  }
  return pool;
}

// One pool of all these devices, then pools without the weaker ones.
void add_nested_pools(const Topology &topology, std::vector<UsableDevice> devices, std::vector<DevicePool> &pools) {
  pools.push_back(make_pool(topology, devices));
  if (pools.back().memory.empty()) return;
  std::vector<int64_t> sizes;
  sizes.reserve(devices.size());
  for (const UsableDevice &device : devices) sizes.push_back(device.memory.free_bytes());
  std::ranges::sort(sizes);
  sizes.erase(std::unique(sizes.begin(), sizes.end()), sizes.end());
  const size_t steps = std::min(sizes.size(), kMostPoolsPerVendor) - 1;
  for (size_t step = 1; step <= steps; ++step) {
    const int64_t least = sizes[step * (sizes.size() - 1) / steps];
    std::erase_if(devices, [&](const UsableDevice &device) { return device.memory.free_bytes() < least; });
    pools.push_back(make_pool(topology, devices));
  }
}

std::vector<DevicePool> make_pools(const Topology &topology, std::vector<UsableDevice> devices) {
  std::vector<DevicePool> pools;
  while (!devices.empty()) {
    const UsableDevice first = devices.front();
    const auto is_like_first = [&](const UsableDevice &device) {
      if (first.slice || device.slice) return first.slice && device.slice && first.memory == device.memory;
      if (device.memory.accelerator == first.memory.accelerator) return true;
      return vendor_of(device) == vendor_of(first) &&
             workers_of(device.memory.accelerator) == workers_of(first.memory.accelerator);
    };
    std::vector<UsableDevice> others;
    std::ranges::remove_copy_if(devices, std::back_inserter(others), is_like_first);
    if (!others.empty()) std::erase_if(devices, std::not_fn(is_like_first));
    if (first.slice) devices.resize(1);
    add_nested_pools(topology, std::move(devices), pools);
    devices = std::move(others);
  }
  return pools;
}

void keep_supported(std::vector<UsableDevice> &devices, const std::function<bool(const Accelerator *)> &can_run) {
  const auto differ = [](const UsableDevice &a, const UsableDevice &b) {
    return a.memory.accelerator != b.memory.accelerator;
  };
  if (std::ranges::adjacent_find(devices, differ) == devices.end()) return;
  std::vector<const Accelerator *> kinds;
  for (const UsableDevice &device : devices) {
    if (std::ranges::count(kinds, device.memory.accelerator) == 0) kinds.push_back(device.memory.accelerator);
  }

  std::erase_if(kinds, std::not_fn(can_run));
  if (kinds.empty()) return;
  std::erase_if(devices,
                [&](const UsableDevice &device) { return std::ranges::count(kinds, device.memory.accelerator) == 0; });
}

// Returns how many copies of the one machine the search may add.
int64_t apply_nodes(std::shared_ptr<const Topology> &topology, const std::string &nodes) {
  if (nodes == "auto") {
    if (topology->machines().size() != 1) {
      fail(Status::invalid_argument, "bad_option", "nodes repeats one machine, and this hardware has {}",
           topology->machines().size());
    }
    return kMostAutomaticNodes;
  }
  const int64_t count = parse_integer(nodes).value_or(0);
  if (count < 1)
    fail(Status::invalid_argument, "bad_option", "nodes must be a whole number from 1, or auto, not {}", quote(nodes));
  if (count > 1 || topology->machines().size() != 1) topology = topology->repeated(count);
  return 1;
}

std::vector<FreeDevice> selected_free_devices(const Topology &topology, const std::vector<FreeDevice> *given,
                                              const Options &options, std::vector<std::string> &warnings) {
  std::vector<FreeDevice> free = given != nullptr ? *given : free_devices(topology);
  if (options.devices || !options.env.empty()) {
    Selection selection = remaining_devices(topology, options.devices, options.env);
    std::ranges::sort(selection.physical);
    std::erase_if(free,
                  [&](const FreeDevice &device) { return !std::ranges::binary_search(selection.physical, device.id); });
    if (selection.slice && selection.slice->index && !free.empty() && free.front().slice != selection.slice->index) {
      free = {free_slice(topology, free.front().id, *selection.slice->index)};
    }
    warnings = std::move(selection.warnings);
  }
  return free;
}

[[noreturn]] void refuse_unknown_memory() {
  fail(Status::invalid_argument, "unknown_memory",
       "the memory of these devices is unknown; merge in a view that names the cards, or set device-memory");
}

}  // namespace

int64_t DevicePool::rank_count() const { return std::ssize(ids) * workers * copies; }

int64_t DevicePool::machines_for(int64_t ranks) const {
  const int64_t most = std::min(ranks, std::ssize(machine_ranks) * copies);
  for (int64_t machines = ceil_div(ranks, machine_ranks.front()); machines <= most; ++machines) {
    if (ranks % machines != 0) continue;
    const int64_t each = ranks / machines;
    const bool whole_chips = each % workers == 0 || (machines == 1 && each < workers);
    if (whole_chips && each <= machine_ranks[copies > 1 ? 0 : static_cast<size_t>(machines - 1)]) return machines;
  }
  return 0;
}

const RankMemory &DevicePool::memory_of(int64_t id) const {
  if (memory.empty()) return weakest;
  // Copies of one machine repeat its ids.
  return memory[static_cast<size_t>(std::ranges::lower_bound(ids, id % machine_stride) - ids.begin())];
}

Hardware gather_hardware(std::shared_ptr<const Topology> topology, const std::vector<FreeDevice> *free,
                         const Options &options, const std::function<bool(const Accelerator *)> &can_run) {
  if (free != nullptr && (options.nodes || options.device_memory)) {
    fail(Status::invalid_argument, "inapplicable_option", "nodes and device-memory do not apply to a cluster");
  }
  if (topology->device_count() == 0) fail(Status::invalid_argument, "no_devices", "this hardware has no devices");
  if (options.device_memory) topology = topology->with_device_memory(*options.device_memory);
  const int64_t copies = options.nodes ? apply_nodes(topology, *options.nodes) : 1;

  Hardware hardware;
  std::vector<FreeDevice> available = selected_free_devices(*topology, free, options, hardware.warnings);
  hardware.none_free = available.empty();
  if (hardware.none_free) available.push_back({.total_bytes = topology->device(0).usable_bytes});
  std::vector<UsableDevice> devices;
  devices.reserve(available.size());
  for (const FreeDevice &device : available) {
    if (device.total_bytes) devices.push_back(describe_device(*topology, device, options.device_memory.has_value()));
  }
  if (devices.empty()) refuse_unknown_memory();
  if (devices.size() < available.size()) {
    hardware.warnings.push_back(
        format("devices of unknown memory are left out: {}", available.size() - devices.size()));
  }
  keep_supported(devices, can_run);

  hardware.pools = make_pools(*topology, std::move(devices));
  for (DevicePool &pool : hardware.pools) {
    pool.copies = pool.slice || hardware.none_free ? 1 : copies;
    pool.machine_stride = topology->device_count();
  }
  hardware.topology = std::move(topology);
  return hardware;
}

RankPlacement place_ranks(const Hardware &hardware, const DevicePool &pool, std::span<const int64_t> axes,
                          int64_t machines) {
  RankPlacement placement{hardware.topology};
  std::span<const int64_t> candidates = pool.ids;
  std::vector<int64_t> repeated_ids;
  if (pool.copies > 1 && machines > 1) {
    placement.topology = hardware.topology->repeated(machines);
    for (int64_t copy = 0; copy < machines; ++copy) {
      for (const int64_t id : pool.ids) repeated_ids.push_back(copy * pool.machine_stride + id);
    }
    candidates = repeated_ids;
  }
  if (pool.workers == 1) {
    placement.devices = place_mesh(*placement.topology, candidates, axes);
    return placement;
  }
  const int64_t ranks = std::reduce(axes.begin(), axes.end(), int64_t{1}, std::multiplies());
  const int64_t chips[] = {ceil_div(ranks, pool.workers)};
  for (const int64_t chip : place_mesh(*placement.topology, candidates, chips)) {
    placement.devices.insert(placement.devices.end(), static_cast<size_t>(std::min(pool.workers, ranks)), chip);
  }
  return placement;
}

std::vector<const Instance *> instances_holding(const Topology &topology, std::span<const int64_t> devices) {
  std::vector<const Instance *> instances;
  int64_t first = 0, end = 0;
  for (const int64_t device : devices) {
    if (device >= first && device < end) continue;
    const int64_t machine = topology.machine_of(device);
    first = topology.first_device(machine);
    end = topology.first_device(machine + 1);
    instances.push_back(topology.machines()[static_cast<size_t>(machine)].instance);
  }
  return instances;
}

int64_t next_multiple(int64_t multiple, int64_t most) {
  const int64_t step = std::max<int64_t>(1, static_cast<int64_t>(std::bit_floor(static_cast<uint64_t>(multiple))) / 32);
  return multiple < most ? std::min(multiple + step, most) : most + 1;
}

}  // namespace accelplan
