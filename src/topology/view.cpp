#include "topology/view.hpp"

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "base/limits.hpp"
#include "base/name_numbers.hpp"
#include "base/text.hpp"
#include "topology/budget.hpp"
#include "topology/described_cards.hpp"
#include "topology/fabric.hpp"
#include "topology/link_speed.hpp"

namespace accelplan {
namespace {

DeviceType type_of_card(const Accelerator *card) {
  return card != nullptr ? type_named<DeviceType>(kDeviceTypeNames, card->kind).value_or(DeviceType::gpu)
                         : DeviceType::gpu;
}

void fill_memory(Device &device, const Instance *instance) {
  const Accelerator *card = device.accelerator;
  if (device.usable_bytes) return;
  if (instance != nullptr && instance->device_fraction < 1 && (instance->slice_usable_bytes || !device.memory_bytes)) {
    device.usable_bytes = instance->slice_usable_bytes;
    if (device.memory_bytes) device.usable_bytes = std::min(device.usable_bytes, device.memory_bytes);
  } else if (device.memory_bytes) {
    const UsableMemory usable = device.card() != nullptr ? usable_memory(*device.card(), *device.memory_bytes)
                                                         : usable_memory({}, *device.memory_bytes);
    if (usable.bytes > 0) device.usable_bytes = std::min(usable.bytes, *device.memory_bytes);
    device.usable_is_estimate = device.usable_bytes && usable.is_estimate;
  } else if (card != nullptr) {
    device.usable_bytes = card->usable_bytes;
    device.usable_is_estimate = card->usable_is_estimate;
    if (card->driver_total_bytes >= card->usable_bytes) device.memory_bytes = card->driver_total_bytes;
  }
}

// A tool that cannot tell a size may print 0.
std::optional<int64_t> known_size(std::optional<int64_t> bytes) { return bytes > 0 ? bytes : std::nullopt; }

Device complete_device(const DeviceView &view, const Instance *instance, DescribedCards &described) {
  const Accelerator *card = view.accelerator;
  if (card == nullptr && instance != nullptr) card = instance->accelerator;
  Device device{.type = view.type.value_or(type_of_card(card)),
                .accelerator = card,
                .memory_bytes = known_size(view.memory_bytes),
                .usable_bytes = view.usable_bytes,
                .usable_is_estimate = view.usable_bytes && view.usable_is_estimate,
                .numa = view.numa,
                .product = card == nullptr ? view.product : std::string(),
                .described = card == nullptr ? described.card_of(view) : nullptr};
  fill_memory(device, instance);
  for (const SliceView &slice : view.slices) {
    const MigProfile *profile = card != nullptr ? card->find_mig_profile(gpu_instance_of(slice.profile)) : nullptr;
    const auto listed = profile != nullptr ? profile->usable_bytes : std::nullopt;
    device.slices.push_back({slice.profile, known_size(slice.memory_bytes) ? slice.memory_bytes : listed});
    device.usable_is_estimate |= listed && !known_size(slice.memory_bytes) && profile->usable_is_estimate;
  }
  return device;
}

std::vector<DeviceLink> complete_links(std::span<const LinkView> views, std::span<const Device> devices,
                                       Location where) {
  std::vector<DeviceLink> links;
  links.reserve(views.size());
  for (const LinkView &view : views) {
    DeviceLink link{std::min(view.a, view.b), std::max(view.a, view.b), view.link};
    if (link.a < 0 || link.a == link.b || link.b >= std::ssize(devices)) {
      fail_at(where, Status::invalid_argument, "bad_link", "a machine with {} devices cannot have a link from {} to {}",
              devices.size(), view.a, view.b);
    }
    if (link.link.bytes_per_s == 0) {
      link.link.bytes_per_s = modelled_speed(link.link, devices[link.a].accelerator, devices[link.b].accelerator);
    }
    if (link.link != Link{}) links.push_back(link);
  }
  const auto ends = [](const DeviceLink &link) { return std::pair(link.a, link.b); };
  if (!std::ranges::is_sorted(links, {}, ends)) std::ranges::stable_sort(links, {}, ends);
  links.erase(std::unique(links.begin(), links.end()), links.end());
  if (const auto twice = std::ranges::adjacent_find(links, {}, ends); twice != links.end()) {
    fail_at(where, Status::invalid_argument, "bad_link", "devices {} and {} have two different links", twice->a,
            twice->b);
  }
  return links;
}

// Gives machines that are alike one layout.
class LayoutPool {
 public:
  explicit LayoutPool(const Catalog &catalog) : described(catalog) {}

  int32_t intern(std::vector<Device> devices, std::vector<DeviceLink> links, const std::vector<Nic> &nics) {
    auto layout = std::make_shared<const Layout>(std::move(devices), std::move(links), nics);
    const auto [entry, is_new] = by_fingerprint_.try_emplace(layout->fingerprint(), layouts.size());
    if (is_new) layouts.push_back(std::move(layout));
    return entry->second;
  }

  std::vector<std::shared_ptr<const Layout>> layouts;
  ExpansionBudget budget;  // for the links that are worked out again for a machine that borrows them
  DescribedCards described;

 private:
  std::unordered_map<uint64_t, int32_t> by_fingerprint_;
};

// An entry for each device, or nothing when no device has the fact.
template <typename Fact>
auto per_device(std::vector<DeviceView> &devices, Fact DeviceView::*fact) {
  std::vector<Fact> facts;
  if (std::ranges::all_of(devices, [&](const DeviceView &device) { return device.*fact == Fact{}; })) return facts;
  facts.reserve(devices.size());
  for (DeviceView &device : devices) facts.push_back(std::move(device.*fact));
  return facts;
}

// A card in MIG mode takes no work as a whole.
void withhold_unlisted_slices(std::vector<DeviceView> &devices, std::vector<std::string> &warnings) {
  for (DeviceView &device : devices) {
    if (!device.mig_enabled || !device.slices.empty()) continue;
    device.allocated = true;
    warnings.emplace_back("a card in MIG mode has no slice listed, so it is not free; add the output of nvidia-smi -L");
  }
}

void withhold_faulty(const Machine &machine, std::vector<DeviceView> &devices, std::vector<std::string> &warnings) {
  for (int32_t position = 0; position < std::ssize(devices); ++position) {
    DeviceView &device = devices[position];
    if (device.fault.empty()) continue;
    device.allocated = true;
    device.tenancy = {};
    warnings.push_back(format("device {}{} reports {}, so it is not free", device.index.value_or(position),
                              machine.name.empty() ? "" : " of " + quote(machine.name), device.fault));
  }
}

// Nothing when the devices count from 0. The runtimes of NPUs number what they can open, whatever their tools print.
std::vector<std::optional<int32_t>> driver_indices(const MachineView &machine) {
  std::vector<std::optional<int32_t>> indices;
  int32_t last = -1;
  for (const DeviceView &device : *machine.devices) {
    if (device.type == DeviceType::npu || device.index <= last || device.index >= limits::kDevicesPerMachine) {
      return std::vector<std::optional<int32_t>>(machine.is_partial ? machine.devices->size() : 0);
    }
    indices.push_back(device.index);
    last = device.index.value_or(last);
  }
  if (last + 1 == std::ssize(indices)) return {};
  return indices;
}

// Only a driver tells a slice's use, so no scheduler stands between the user and these slices.
void warn_of_unnamed_slices(const std::vector<DeviceView> &devices, std::vector<std::string> &warnings) {
  const auto has_unnamed = [](const DeviceView &device) {
    return device.slices.size() > 1 && device.slices[0].used_bytes && device.slices[0].uuid.empty();
  };
  if (std::ranges::none_of(devices, has_unnamed)) return;
  warnings.emplace_back(
      "the MIG slices have no UUIDs, so a command can select only a card's first; add the output of nvidia-smi -L");
}

void warn_of_namesakes(const std::vector<DeviceView> &devices, std::vector<std::string> &warnings) {
  const auto doubtful = std::ranges::find_if(devices, [](const DeviceView &device) {
    const Accelerator *card = device.accelerator;
    return card != nullptr && card->smaller_namesake_gb && card->marketed_gb > card->smaller_namesake_gb &&
           !device.memory_bytes && !device.usable_bytes && !device.size_is_named;
  });
  if (doubtful == devices.end()) return;
  const Accelerator &card = *doubtful->accelerator;
  warnings.push_back(
      format("{} is taken to be the {} GB card; for the {} GB one, add the size to its name or set --device-memory",
             card.id, *card.marketed_gb, *card.smaller_namesake_gb));
}

void warn_of_unnamed_size(const Catalog &catalog, const std::vector<DeviceView> &devices,
                          std::vector<std::string> &warnings) {
  if (devices.size() != 1) return;
  const DeviceView &device = devices.front();
  const Accelerator *chip = device.accelerator;
  if (chip == nullptr || !chip->is_whole_machine() || !chip->marketed_gb) return;
  if (device.size_is_named || device.memory_bytes || device.usable_bytes) return;
  const auto sizes = catalog.accelerators_of_model(TypedName(chip->id));
  if (sizes.size() < 2) return;
  warnings.push_back(format("{} is taken to have {} GB; for another size, name it, as in {}", chip->id,
                            *chip->marketed_gb, sizes.back()->id));
}

void warn_of_guesses(const std::vector<DeviceView> &devices, std::vector<std::string> &warnings) {
  const auto guess = std::ranges::find_if(devices, &DeviceView::is_guess);
  if (guess == devices.end()) return;
  warnings.push_back(format("{} could be several cards of one size and generation, and is taken to be {}",
                            quote(guess->product), guess->accelerator->id));
}

void take_device_state(Machine &machine, std::vector<DeviceView> &devices) {
  machine.uuids = per_device(devices, &DeviceView::uuid);
  machine.used_bytes = per_device(devices, &DeviceView::used_bytes);
  machine.allocated = per_device(devices, &DeviceView::allocated);
  machine.tenancies = per_device(devices, &DeviceView::tenancy);
  for (size_t index = 0; index < devices.size(); ++index) {
    const auto &slices = devices[index].slices;
    if (std::ranges::any_of(slices, [](const SliceView &slice) { return slice.used_bytes.has_value(); })) {
      machine.slice_used_bytes.resize(devices.size());
      for (const SliceView &slice : slices) machine.slice_used_bytes[index].push_back(slice.used_bytes);
    }
    if (std::ranges::all_of(slices, [](const SliceView &slice) { return slice.uuid.empty(); })) continue;
    machine.slice_uuids.resize(devices.size());
    for (const SliceView &slice : slices) machine.slice_uuids[index].push_back(slice.uuid);
  }
}

bool is_on_nvlink_board(const Device &device) {
  return device.accelerator != nullptr && device.slices.empty() && always_has_nvlink(*device.accelerator);
}

// The NVLink of cards that come with no other board, for a source that has no way to show links.
std::vector<LinkView> implied_links(const MachineView &machine, std::span<const Device> devices) {
  constexpr size_t kLargestBoard = 16;
  const auto is_like_first = [&](const Device &device) {
    return is_on_nvlink_board(device) && device.accelerator == devices.front().accelerator;
  };
  if (devices.size() < 2 || devices.size() > kLargestBoard || !std::ranges::all_of(devices, is_like_first)) return {};
  auto links = usual_links(*devices.front().accelerator, static_cast<int32_t>(devices.size()));
  // Without a switch, the links depend on which of the board's cards these are.
  const auto whole_board = usual_links(*devices.front().accelerator, kLargestBoard);
  const bool is_switched = whole_board.front().link == whole_board.back().link;
  if (!is_switched && !driver_indices(machine).empty()) return {};
  return links;
}

int32_t layout_for(LayoutPool &pool, const View &view, const MachineView &machine, std::span<const Machine> earlier) {
  const Location where{view.source};
  std::vector<Device> devices;
  devices.reserve(machine.devices->size());
  for (const DeviceView &device : *machine.devices) {
    if (std::ssize(device.slices) > kMostSlicesOfCard) {
      fail_at(where, Status::limit, "too_many_devices", "a card may have at most {} slices", kMostSlicesOfCard);
    }
    devices.push_back(complete_device(device, machine.instance, pool.described));
  }
  const MachineView &wired = machine.links_of ? view.machines[*machine.links_of] : machine;
  if (machine.links_of && machine.instance == wired.instance) {
    const int32_t shared = earlier[*machine.links_of].layout;
    if (std::ranges::equal(pool.layouts[shared]->devices(), devices)) return shared;
  }
  if (machine.links_of)
    pool.budget.spend_links(std::ssize(wired.links) + std::ssize(wired.nics) * std::ssize(devices) / 4, where);
  const bool takes_fabric =
      wired.links.empty() && machine.instance != nullptr && machine.instance->devices == std::ssize(devices);
  auto links = takes_fabric ? complete_links(instance_links(*machine.instance), devices, where)
                            : complete_links(wired.links, devices, where);
  if (links.empty() && !wired.links_from_driver) {
    links = complete_links(implied_links(machine, devices), devices, where);
  }
  for (const Nic &nic : wired.nics) {
    if (nic.links.size() == devices.size()) continue;
    fail_at(where, Status::invalid_argument, "bad_link", "the NIC {} has {} links for {} devices", quote(nic.name),
            nic.links.size(), devices.size());
  }
  return pool.intern(std::move(devices), std::move(links), wired.nics);
}

void name_machines(std::vector<Machine> &machines, Location where) {
  NameNumbers names(machines.size());
  for (int64_t index = 0; index < std::ssize(machines); ++index) {
    std::string &name = machines[index].name;
    if (name.empty()) name = default_machine_name(index);
    if (!names.add(name)) {
      fail_at(where, Status::invalid_argument, "duplicate_machine", "two machines are named {}", quote(name));
    }
  }
}

std::optional<std::string> missing_nvlink_warning(const Layout &layout) {
  const auto devices = layout.devices();
  if (devices.size() < 2 || !std::ranges::all_of(devices, is_on_nvlink_board)) return std::nullopt;
  if (std::ranges::any_of(layout.links(), [](const DeviceLink &link) { return link.link.type == LinkType::nvl; })) {
    return std::nullopt;
  }
  return format(
      "{0} cards have NVLink, but none is recorded; add the output of nvidia-smi topo -m, the instance's "
      "name, or {1}x{0}",
      devices.front().accelerator->id, devices.size());
}

std::vector<std::string> distinct(std::vector<std::string> texts) {
  std::unordered_set<std::string> seen;
  std::erase_if(texts, [&](const std::string &text) { return !seen.insert(text).second; });
  return texts;
}

}  // namespace

std::string_view gpu_instance_of(std::string_view profile) {
  const size_t mark = profile.find("c.");
  return mark == std::string_view::npos ? profile : profile.substr(mark + 2);
}

void spell_out_links(View &view) {
  int64_t total = 0;
  for (const MachineView &machine : view.machines) {
    if (!machine.links_of) continue;
    const MachineView &wired = view.machines[*machine.links_of];
    total += std::ssize(wired.links);
    for (const Nic &nic : wired.nics) total += 1 + std::ssize(nic.links) / 4;
  }
  if (total > limits::kDocumentValues) {
    fail_at({view.source}, Status::limit, "too_large", "it has too many links to merge with another description");
  }
  for (MachineView &machine : view.machines) {
    if (!machine.links_of) continue;
    machine.links = view.machines[*machine.links_of].links;
    machine.nics = view.machines[*machine.links_of].nics;
    machine.links_of.reset();
  }
}

std::shared_ptr<const Topology> build_topology(std::shared_ptr<const Catalog> catalog, View view) {
  const Location where{view.source};
  LayoutPool pool(*catalog);
  std::vector<Machine> machines;
  machines.reserve(view.machines.size());
  int64_t device_count = 0;
  for (MachineView &source : view.machines) {
    const int64_t implied = source.instance != nullptr ? source.instance->devices : 0;
    const int64_t size = source.devices ? std::ssize(*source.devices) : implied;
    check_machine_size(size, where);
    check_topology_size(std::ssize(view.machines), device_count += size, where);
    if (!source.devices) source.devices.emplace(size);
    if (std::ssize(source.path) > limits::kNesting) {
      fail_at(where, Status::limit, "too_deep", "a network may have at most {} levels", limits::kNesting);
    }
    count_shared_memory(*source.devices, view.warnings);
    Machine machine{.name = std::move(source.name),
                    .layout = layout_for(pool, view, source, machines),
                    .path = std::move(source.path),
                    .instance = source.instance,
                    .schedulable = source.schedulable,
                    .partitions = std::move(source.partitions),
                    .host_memory_bytes = source.host_memory_bytes,
                    .indices = driver_indices(source)};
    withhold_faulty(machine, *source.devices, view.warnings);
    withhold_unlisted_slices(*source.devices, view.warnings);
    warn_of_unnamed_slices(*source.devices, view.warnings);
    warn_of_namesakes(*source.devices, view.warnings);
    warn_of_unnamed_size(*catalog, *source.devices, view.warnings);
    warn_of_guesses(*source.devices, view.warnings);
    take_device_state(machine, *source.devices);
    source.devices.reset();
    machines.push_back(std::move(machine));
  }
  name_machines(machines, where);
  for (const auto &layout : pool.layouts) {
    if (auto warning = missing_nvlink_warning(*layout)) view.warnings.push_back(std::move(*warning));
  }
  return std::make_shared<const Topology>(std::move(catalog), std::move(pool.layouts), std::move(machines),
                                          distinct(std::move(view.warnings)), std::move(view.meshes));
}

}  // namespace accelplan
