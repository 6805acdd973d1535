#include "hardware/hardware.hpp"

#include <algorithm>
#include <bit>
#include <map>
#include <numeric>

#include "base/checked.hpp"
#include "base/limits.hpp"
#include "base/suggest.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "place/mesh_placement.hpp"
#include "select/selection.hpp"

namespace accelplan {
namespace {

// Returns how many copies of the one machine the search may add.
int64_t apply_nodes(std::shared_ptr<const Topology> &topology, const std::string &nodes) {
  if (nodes == "auto") {
    if (topology->machines().size() != 1) {
      fail(Status::invalid_argument, "bad_option", "nodes repeats one machine, and this hardware has {}",
           topology->machines().size());
    }
    return kMostAutomaticNodes;
  }
  const int64_t count = parse_count(nodes).value_or(0);
  if (count < 1)
    fail(Status::invalid_argument, "bad_option", "nodes must be a whole number from 1, or auto, not {}", quote(nodes));
  if (count > 1 || topology->machines().size() != 1) topology = topology->repeated(count);
  return 1;
}

void keep_named_machines(const Topology &topology, std::string_view list, std::vector<FreeDevice> &free) {
  std::map<std::string_view, bool> is_found;
  for (const std::string_view name : split(list, ',')) is_found[trim(name)] = false;
  std::vector<std::string_view> names;
  for (const Machine &machine : topology.machines()) {
    names.emplace_back(machine.name);
    if (const auto named = is_found.find(machine.name); named != is_found.end()) named->second = true;
  }
  for (const auto &[name, found] : is_found) {
    if (!found && list == "all") return;
    if (!found)
      fail(Status::not_found, "no_such_machine", "no machine is named {}{}", quote(name), did_you_mean(name, names));
  }
  std::erase_if(free,
                [&](const FreeDevice &device) { return !is_found.contains(names[topology.machine_of(device.id)]); });
}

std::vector<FreeDevice> selected_free_devices(const Topology &topology, const std::vector<FreeDevice> *given,
                                              const Options &options, std::vector<std::string> &warnings) {
  std::vector<FreeDevice> free = given != nullptr ? *given : free_devices(topology);
  if (options.machines) keep_named_machines(topology, *options.machines, free);
  if (options.devices || !options.env.empty()) {
    // A count takes whole cards before those in MIG mode.
    const auto load = [&](int64_t id) {
      return std::max<int64_t>(load_among(free, id), topology.device(id).slices.empty() ? 0 : 1);
    };
    Selection selection = remaining_devices(topology, options.devices, options.env, load);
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

std::unique_ptr<const DevicePools> pools_that_can_run(const Topology &topology, std::vector<FreeDevice> free,
                                                      const Options &options,
                                                      const std::function<bool(const Accelerator *)> &can_run) {
  auto pools = std::make_unique<const DevicePools>(topology, free, options.device_memory.has_value());
  if (pools->cards().size() < 2) return pools;
  std::vector<const Accelerator *> unable;
  std::ranges::remove_copy_if(pools->cards(), std::back_inserter(unable), can_run);
  if (unable.empty() || unable.size() == pools->cards().size()) return pools;
  std::erase_if(free, [&](const FreeDevice &device) {
    return std::ranges::count(unable, topology.device(device.id).card()) > 0;
  });
  return std::make_unique<const DevicePools>(topology, free, options.device_memory.has_value());
}

bool leaves_no_card_out(const DevicePools &pools, const std::function<bool(const Accelerator *)> &can_run) {
  return pools.cards().size() == 1 || (!pools.cards().empty() && std::ranges::all_of(pools.cards(), can_run));
}

// A device to show a ledger for when none is free: of a machine that was named, if that has one.
FreeDevice stand_in(const Topology &topology, const Options &options) {
  const std::string_view name = options.machines ? trim(split(*options.machines, ',').front()) : "";
  const int64_t machine = std::ranges::find(topology.machines(), name, &Machine::name) - topology.machines().begin();
  const int64_t id = topology.first_device(machine) < topology.device_count() ? topology.first_device(machine) : 0;
  return {.id = id, .total_bytes = topology.device(id).usable_bytes};
}

[[noreturn]] void refuse_unknown_memory() {
  fail(Status::invalid_argument, "unknown_memory",
       "the memory of these devices is unknown; merge in a description that names the cards, as a second --on "
       "8xH100_SXM does, "
       "or set --device-memory");
}

}  // namespace

std::vector<int64_t> selected_devices(const Topology &topology, const Options &options) {
  std::vector<std::string> warnings;
  std::vector<int64_t> ids;
  for (const FreeDevice &device : selected_free_devices(topology, nullptr, options, warnings)) ids.push_back(device.id);
  return ids;
}

Hardware gather_hardware(const Topology &given, const std::vector<FreeDevice> *free, const Options &options,
                         const std::function<bool(const Accelerator *)> &can_run) {
  // It owns nothing, so that threads that plan on one topology do not fight over its count of owners.
  std::shared_ptr<const Topology> topology(std::shared_ptr<void>(), &given);
  if (free != nullptr && (options.nodes || options.device_memory)) {
    fail(Status::invalid_argument, "inapplicable_option", "nodes and device-memory do not apply to a cluster");
  }
  if (topology->device_count() == 0) fail(Status::invalid_argument, "no_devices", "this hardware has no devices");
  if (options.device_memory) topology = topology->with_device_memory(*options.device_memory);
  const int64_t copies = options.nodes ? apply_nodes(topology, *options.nodes) : 1;

  Hardware hardware;
  const bool is_narrowed =
      free != nullptr || options.devices || options.machines || !options.env.empty() || options.device_memory;
  const DevicePools *pools = is_narrowed ? nullptr : &topology->pools().get(*topology);
  if (pools == nullptr || !leaves_no_card_out(*pools, can_run)) {
    std::vector<FreeDevice> available = selected_free_devices(*topology, free, options, hardware.warnings);
    hardware.none_free = available.empty();
    if (hardware.none_free) available.push_back(stand_in(*topology, options));
    hardware.narrowed = pools_that_can_run(*topology, std::move(available), options, can_run);
    pools = hardware.narrowed.get();
  }
  if (pools->all().empty()) refuse_unknown_memory();
  if (pools->left_out() > 0)
    hardware.warnings.push_back(format("devices of unknown memory are left out: {}", pools->left_out()));

  hardware.pools.assign(pools->all().begin(), pools->all().end());
  for (DevicePool &pool : hardware.pools) {
    const int64_t most = options.max_machines.value_or(INT64_MAX);
    pool.copies = pool.slice || hardware.none_free ? 1 : std::min(copies, most);
    pool.machine_ranks = pool.machine_ranks.first(static_cast<size_t>(std::min(pool.machine_count, most)));
    if (options.host_memory) pool.host_memory_bytes = options.host_memory;
    pool.machine_stride = topology->device_count();
  }
  hardware.topology = std::move(topology);
  return hardware;
}

RankPlacement place_ranks(const Hardware &hardware, const DevicePool &pool, std::span<const int64_t> axes,
                          int64_t machines, std::optional<int64_t> sample_period) {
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
  const int64_t most_machines = std::ssize(pool.machine_ranks) * pool.copies;
  const auto place = [&](std::span<const int64_t> sizes) {
    return sample_period && pool.machines_are_alike && machines > 1
               ? sample_mesh(*placement.topology, candidates, pool.machine_count, sizes, *sample_period, most_machines)
               : place_mesh(*placement.topology, candidates, sizes, most_machines);
  };
  if (pool.workers == 1) {
    placement.devices = place(axes);
    return placement;
  }
  const int64_t ranks = std::reduce(axes.begin(), axes.end(), int64_t{1}, std::multiplies());
  const int64_t chips[] = {ceil_div(ranks, pool.workers)};
  for (const int64_t chip : place(chips)) {
    placement.devices.insert(placement.devices.end(), static_cast<size_t>(std::min(pool.workers, ranks)), chip);
  }
  return placement;
}

int64_t next_multiple(int64_t multiple, int64_t most) {
  const int64_t step = std::max<int64_t>(1, static_cast<int64_t>(std::bit_floor(static_cast<uint64_t>(multiple))) / 32);
  return multiple < most ? std::min(multiple + step, most) : most + 1;
}

}  // namespace accelplan
