#include "hardware/pools.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>
#include <utility>

#include "hardware/calibration.hpp"

namespace accelplan {
namespace {

// Each pool is searched apart, so a cluster whose every device differs is sampled at this many sizes.
constexpr size_t kMostPoolsPerVendor = 8;

int64_t workers_of(const Accelerator *accelerator) {
  return accelerator != nullptr ? accelerator->workers.value_or(1) : 1;
}

std::string_view vendor_of(const Accelerator *accelerator) {
  return accelerator != nullptr ? std::string_view(accelerator->vendor) : "";
}

RankMemory rank_memory(const Topology &topology, const FreeDevice &free, int64_t machine, bool memory_is_given) {
  const Device &device =
      topology.layout_of(machine).devices()[static_cast<size_t>(free.id - topology.first_device(machine))];
  const int64_t workers = workers_of(device.card());
  const int64_t total = *free.total_bytes;
  const int64_t driver = free.slice || memory_is_given ? total : device.memory_bytes.value_or(total);
  const Instance *instance = topology.machines()[static_cast<size_t>(machine)].instance;
  double share = instance != nullptr ? instance->device_fraction : 1;
  if (free.slice && device.usable_bytes)
    share = std::min(1.0, static_cast<double>(total) / static_cast<double>(*device.usable_bytes));
  return {device.card(),    total / workers,           std::min(free.used_bytes, total) / workers,
          driver / workers, device.usable_is_estimate, share / static_cast<double>(workers)};
}

bool has_nvlink(const Topology &topology, int64_t device, int64_t machine) {
  const Layout &layout = topology.layout_of(machine);
  const int64_t index = device - topology.first_device(machine);
  for (int64_t other = 0; other < std::ssize(layout.devices()); ++other) {
    if (other != index && layout.link(index, other).type == LinkType::nvl) return true;
  }
  return false;
}

}  // namespace

int64_t RankMemory::error_bytes() const { return is_estimate ? calibration<HardwareFit>().usable_memory_error : 0; }

struct DevicePools::Member {
  int64_t id, machine;
  std::optional<int32_t> slice;
  RankMemory memory;

  bool can_work_with(const Member &other) const {
    if (slice || other.slice) return slice && other.slice && memory == other.memory;
    const Accelerator *one = memory.accelerator, *two = other.memory.accelerator;
    return one == two || (vendor_of(one) == vendor_of(two) && workers_of(one) == workers_of(two));
  }

  // The same device of a machine that is like the other's.
  bool is_twin_of(const Member &other, const Topology &topology) const {
    const Machine &one = topology.machines()[machine], &two = topology.machines()[other.machine];
    return one.layout == two.layout && one.instance == two.instance && memory == other.memory &&
           id - topology.first_device(machine) == other.id - topology.first_device(other.machine);
  }
};

DevicePools::DevicePools(const Topology &topology, std::span<const FreeDevice> free, bool memory_is_given) {
  std::vector<Member> devices;
  devices.reserve(free.size());
  for (const FreeDevice &device : free) {
    if (!device.total_bytes) continue;
    const int64_t machine = topology.machine_of(device.id);
    devices.push_back({device.id, machine, device.slice, rank_memory(topology, device, machine, memory_is_given)});
    const Accelerator *card = devices.back().memory.accelerator;
    if (std::ranges::find(cards_, card) == cards_.end()) cards_.push_back(card);
  }
  left_out_ = std::ssize(free) - std::ssize(devices);

  if (topology.partition_groups().empty()) {
    add_pools_by_kind(topology, std::move(devices));
    return;
  }
  std::vector<std::vector<Member>> groups;
  for (const std::vector<int32_t> &machines : topology.partition_groups()) {
    std::vector<Member> &group = groups.emplace_back();
    for (const int64_t machine : machines) {
      std::ranges::copy(std::ranges::equal_range(devices, machine, {}, &Member::machine), std::back_inserter(group));
    }
  }
  std::ranges::stable_sort(groups, std::greater(), [](const auto &group) { return group.size(); });
  for (std::vector<Member> &group : groups) add_pools_by_kind(topology, std::move(group));
}

void DevicePools::add_pools_by_kind(const Topology &topology, std::vector<Member> devices) {
  while (!devices.empty()) {
    const Member first = devices.front();
    const auto is_like_first = [&](const Member &device) { return device.can_work_with(first); };
    std::vector<Member> others;
    std::ranges::remove_copy_if(devices, std::back_inserter(others), is_like_first);
    if (!others.empty()) std::erase_if(devices, std::not_fn(is_like_first));
    if (first.slice) devices.resize(1);
    add_nested_pools(topology, std::exchange(devices, std::move(others)));
  }
}

void DevicePools::add_pool(const Topology &topology, std::span<const Member> devices) {
  Lists &lists = lists_.emplace_back();
  DevicePool pool{
      .weakest = devices.front().memory, .strongest = devices.front().memory, .slice = devices.front().slice};
  pool.workers = workers_of(pool.weakest.accelerator);
  lists.ids.reserve(devices.size());
  bool alike = true;
  int64_t machine = -1;
  for (const Member &device : devices) {
    lists.ids.push_back(device.id);
    alike &= device.memory == devices.front().memory;
    if (device.memory.free_bytes() < pool.weakest.free_bytes()) pool.weakest = device.memory;
    if (device.memory.free_bytes() > pool.strongest.free_bytes()) pool.strongest = device.memory;
    if (std::exchange(machine, device.machine) != device.machine) {
      lists.machine_ranks.push_back(0);
      pool.is_linked = pool.is_linked || has_nvlink(topology, device.id, machine);
      if (const auto host = topology.machines()[static_cast<size_t>(machine)].known_host_bytes()) {
        pool.host_memory_bytes = std::min(pool.host_memory_bytes.value_or(INT64_MAX), *host);
      }
    }
    lists.machine_ranks.back() += pool.workers;
  }
  std::ranges::sort(lists.machine_ranks, std::greater());
  const auto later = devices.subspan(devices.size() / lists.machine_ranks.size());
  pool.machines_are_alike = !later.empty() && lists.machine_ranks.front() == lists.machine_ranks.back() &&
                            std::equal(later.begin(), later.end(), devices.begin(),
                                       [&](const Member &a, const Member &b) { return a.is_twin_of(b, topology); });
  if (!alike) {
    for (const Member &device : devices) lists.memory.push_back(device.memory);
  }
  pool.network_bytes_per_s = network_rate(instances_holding(topology, lists.ids));
  pool.ids = lists.ids;
  pool.machine_ranks = lists.machine_ranks;
  pool.machine_count = std::ssize(lists.machine_ranks);
  pool.memory = lists.memory;
  pools_.push_back(pool);
}

// One pool of all these devices, then pools without the weaker ones.
void DevicePools::add_nested_pools(const Topology &topology, std::vector<Member> devices) {
  add_pool(topology, devices);
  if (pools_.back().memory.empty()) return;
  std::vector<int64_t> sizes;
  sizes.reserve(devices.size());
  for (const Member &device : devices) sizes.push_back(device.memory.free_bytes());
  std::ranges::sort(sizes);
  sizes.erase(std::unique(sizes.begin(), sizes.end()), sizes.end());
  const size_t steps = std::min(sizes.size(), kMostPoolsPerVendor) - 1;
  for (size_t step = 1; step <= steps; ++step) {
    const int64_t least = sizes[step * (sizes.size() - 1) / steps];
    std::erase_if(devices, [&](const Member &device) { return device.memory.free_bytes() < least; });
    add_pool(topology, devices);
  }
}

int64_t DevicePool::rank_count() const {
  const bool has_all = std::ssize(machine_ranks) == machine_count;
  return (has_all ? std::ssize(ids) * workers : std::reduce(machine_ranks.begin(), machine_ranks.end())) * copies;
}

int64_t DevicePool::machines_for(int64_t ranks) const {
  const int64_t most = std::min<int64_t>(ranks, std::ssize(machine_ranks) * copies);
  for (int64_t each = std::min(ranks, machine_ranks.front()); each > 0 && ranks / each <= most; --each) {
    if (ranks % each != 0) continue;
    const int64_t machines = ranks / each;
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

std::optional<double> network_rate(std::span<const Instance *const> instances) {
  std::optional<double> slowest;
  for (const Instance *instance : instances) {
    if (instance == nullptr) return std::nullopt;
    const auto rate = instance->rdma_bytes_per_s                ? instance->rdma_bytes_per_s
                      : instance->sustained_network_bytes_per_s ? instance->sustained_network_bytes_per_s
                                                                : instance->network_bytes_per_s;
    if (!rate || *rate <= 0) return std::nullopt;
    slowest = std::min(slowest.value_or(HUGE_VAL), static_cast<double>(*rate));
  }
  return slowest;
}

}  // namespace accelplan
