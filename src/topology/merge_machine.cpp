#include "topology/merge_machine.hpp"

#include <algorithm>
#include <cstdlib>
#include <map>

#include "base/text.hpp"
#include "base/units.hpp"
#include "topology/merge_links.hpp"

namespace accelplan {
namespace {

// ECC, the driver's age and marketing move a card's total by less than a tenth.
bool is_other_size(std::optional<int64_t> a, std::optional<int64_t> b) {
  return a && b && std::abs(*a - *b) > std::max(*a, *b) / 10;
}

std::vector<std::string> model_words(std::string_view name) {
  std::string spaced = to_lower(name);
  std::ranges::replace_if(spaced, [](char c) { return c == '_' || c == '-' || c == '[' || c == ']'; }, ' ');
  std::vector<std::string> words;
  for (const std::string_view word : split_words(spaced)) {
    const bool is_size = is_digit(word[0]) && (word.ends_with("gb") || word.ends_with('g'));
    if (!is_size && std::ranges::any_of(word, is_digit)) words.emplace_back(word);
  }
  return words;
}

// A name that picks no one card, as Slurm's "a100", still rules out NVIDIA's cards of another model.
bool rules_out(const DeviceView &unknown, const Accelerator &card) {
  if (is_other_size(unknown.memory_bytes, card.driver_total_bytes)) return true;
  const auto given = model_words(unknown.product), known = model_words(card.id);
  if (card.vendor != "NVIDIA" || given.empty() || known.empty() || given[0].ends_with("...")) return false;
  return std::ranges::none_of(given, [&](const std::string &word) { return contains(word, known[0]); });
}

std::string card_of(const DeviceView &device) {
  if (device.accelerator != nullptr) return device.accelerator->id;
  const std::string size = device.memory_bytes ? format(" of {}", format_gib(*device.memory_bytes)) : "";
  if (!device.product.empty()) return quote(device.product) + size;
  return format("one {}{}", name_of(device.type.value_or(DeviceType::gpu)), size);
}

std::optional<DeviceType> type_of(const DeviceView &device) {
  if (device.type || device.accelerator == nullptr) return device.type;
  return type_named<DeviceType>(kDeviceTypeNames, device.accelerator->kind);
}

bool is_other_card(const DeviceView &a, const DeviceView &b) {
  if (a.accelerator != nullptr && b.accelerator != nullptr) {
    if (a.accelerator == b.accelerator) return false;
    if (!a.is_guess && !b.is_guess) return true;
    return a.accelerator->target != b.accelerator->target ||
           (a.is_guess ? rules_out(a, *b.accelerator) : rules_out(b, *a.accelerator));
  }
  if (type_of(a) && type_of(b) && type_of(a) != type_of(b)) return true;
  return (a.accelerator != nullptr && rules_out(b, *a.accelerator)) ||
         (b.accelerator != nullptr && rules_out(a, *b.accelerator));
}

// Sorted, since a scheduler's labels give no order. Empty when any profile is unknown.
std::vector<std::string_view> profiles_of(const DeviceView &device) {
  std::vector<std::string_view> profiles;
  for (const SliceView &slice : device.slices) {
    if (slice.profile.empty()) return {};
    profiles.push_back(gpu_instance_of(slice.profile));
    profiles.back() = profiles.back().substr(0, profiles.back().find("gb"));
  }
  std::ranges::sort(profiles);
  return profiles;
}

std::string slices_of(const DeviceView &device) {
  std::vector<std::string_view> names;
  names.reserve(device.slices.size());
  for (const SliceView &slice : device.slices) names.emplace_back(slice.profile.empty() ? "?" : slice.profile.c_str());
  return format("the MIG slices {}", join(names, ", "));
}

std::optional<Conflict> find_device_conflict(const DeviceView &a, const DeviceView &b, size_t index) {
  const auto differ = [&](Fact fact, const std::string &ours, const std::string &theirs) {
    return Conflict{fact, fact, format("{} for device {}", ours, index), theirs};
  };
  if (is_other_card(a, b)) return differ(Fact::cards, card_of(a), card_of(b));
  if (is_other_size(a.memory_bytes, b.memory_bytes)) {
    return differ(Fact::memory, format_gib(*a.memory_bytes), format_gib(*b.memory_bytes));
  }
  if (!a.uuid.empty() && !b.uuid.empty() && a.uuid != b.uuid) return differ(Fact::uuids, quote(a.uuid), quote(b.uuid));
  if (a.numa && b.numa && a.numa != b.numa) {
    return differ(Fact::numa, format("NUMA node {}", *a.numa), format("NUMA node {}", *b.numa));
  }
  if (a.slices.empty() || b.slices.empty()) return std::nullopt;
  const auto ours = profiles_of(a), theirs = profiles_of(b);
  if (a.slices.size() != b.slices.size() || (!ours.empty() && !theirs.empty() && ours != theirs)) {
    return differ(Fact::slices, slices_of(a), slices_of(b));
  }
  return std::nullopt;
}

void merge_slices(std::vector<SliceView> &ours, std::vector<SliceView> theirs) {
  // A source with UUIDs, or with memory in use, has the driver's order.
  const auto rank = [](const SliceView &slice) { return std::pair(!slice.uuid.empty(), slice.used_bytes.has_value()); };
  if (ours.empty() || (!theirs.empty() && rank(theirs[0]) > rank(ours[0]))) std::swap(ours, theirs);
  for (size_t i = 0; i < theirs.size(); ++i) {
    if (ours[i].profile.empty()) ours[i].profile = theirs[i].profile;
    const bool is_same = theirs[i].profile.empty() || ours[i].profile.ends_with(theirs[i].profile);
    if (is_same && !ours[i].memory_bytes) ours[i].memory_bytes = theirs[i].memory_bytes;
    if (is_same) ours[i].used_bytes = std::max(ours[i].used_bytes, theirs[i].used_bytes);
  }
}

void merge_device(DeviceView &ours, DeviceView theirs) {
  const auto fill = [](auto &our, auto &their) {
    if (our == std::remove_reference_t<decltype(our)>{}) our = std::move(their);
  };
  const auto least = [](auto a, auto b) { return a && b ? std::min(a, b) : std::max(a, b); };
  fill(ours.type, theirs.type);
  if (theirs.accelerator != nullptr && (ours.accelerator == nullptr || (ours.is_guess && !theirs.is_guess))) {
    ours.accelerator = theirs.accelerator;
    ours.is_guess = theirs.is_guess;
  }
  fill(ours.size_is_named, theirs.size_is_named);
  if (ours.product.empty() || (ours.product.ends_with("...") && !theirs.product.empty())) ours.product = theirs.product;
  fill(ours.numa, theirs.numa);
  fill(ours.uuid, theirs.uuid);
  fill(ours.index, theirs.index);
  fill(ours.bus_id, theirs.bus_id);
  fill(ours.fault, theirs.fault);
  fill(ours.vendor, theirs.vendor);
  fill(ours.target, theirs.target);
  fill(ours.mappable_bytes, theirs.mappable_bytes);
  ours.mapped_bytes = std::max(ours.mapped_bytes, theirs.mapped_bytes);
  ours.shares_host_memory |= theirs.shares_host_memory;
  // Captures differ in time and in how they round; the cautious figure counts.
  ours.memory_bytes = least(ours.memory_bytes, theirs.memory_bytes);
  ours.used_bytes = std::max(ours.used_bytes, theirs.used_bytes);
  if (least(ours.usable_bytes, theirs.usable_bytes) != ours.usable_bytes) {
    ours.usable_bytes = theirs.usable_bytes;
    ours.usable_is_estimate = theirs.usable_is_estimate;
  }
  if (ours.memory_bytes && ours.usable_bytes > ours.memory_bytes) ours.usable_bytes.reset();
  if (theirs.allocated && (!ours.allocated || (ours.tenancy.is_guess && !theirs.tenancy.is_guess)))
    ours.tenancy = std::move(theirs.tenancy);
  ours.allocated |= theirs.allocated;
  ours.mig_enabled |= theirs.mig_enabled;
  merge_slices(ours.slices, std::move(theirs.slices));
}

// For each of `moved`'s devices, its place in `fixed`, when both list the same ones by `key` in another order.
template <typename Key>
std::vector<int32_t> places_by(Key DeviceView::*key, const MachineView &fixed, const MachineView &moved) {
  if (!fixed.devices || !moved.devices || fixed.devices->size() != moved.devices->size() || fixed.devices->empty() ||
      fixed.devices->front().*key == Key{} || moved.devices->front().*key == Key{}) {
    return {};
  }
  std::map<Key, int32_t> known;
  for (const DeviceView &device : *fixed.devices) known.emplace(device.*key, static_cast<int32_t>(known.size()));
  std::vector<int32_t> places;
  for (const DeviceView &device : *moved.devices) {
    auto entry = known.extract(device.*key);
    if (entry.empty()) return {};
    places.push_back(entry.mapped());
  }
  return std::ranges::is_sorted(places) ? std::vector<int32_t>() : places;
}

std::vector<int32_t> places_in(const MachineView &fixed, const MachineView &moved) {
  const auto by_uuid = places_by(&DeviceView::uuid, fixed, moved);
  return by_uuid.empty() ? places_by(&DeviceView::bus_id, fixed, moved) : by_uuid;
}

template <typename Item>
void move_to_places(std::vector<Item> &items, std::span<const int32_t> places) {
  if (items.size() != places.size()) return;
  std::vector<Item> moved(items.size());
  for (size_t i = 0; i < places.size(); ++i) moved[places[i]] = std::move(items[i]);
  items = std::move(moved);
}

void renumber(MachineView &machine, std::span<const int32_t> places) {
  if (places.empty()) return;
  move_to_places(*machine.devices, places);
  for (Nic &nic : machine.nics) move_to_places(nic.links, places);
  for (LinkView &link : machine.links) {
    if (link.a >= 0 && link.b < std::ssize(places)) link = {places[link.a], places[link.b], link.link};
  }
  sort_links(machine.links);
}

bool holds_in_order(std::span<const std::string> whole, std::span<const std::string> part) {
  for (const std::string &domain : whole) {
    if (!part.empty() && part[0] == domain) part = part.subspan(1);
  }
  return part.empty();
}

bool has_fact(const MachineView &machine, Fact fact) {
  const auto any = [&](const auto &has) { return machine.devices && std::ranges::any_of(*machine.devices, has); };
  switch (fact) {
    case Fact::path: return !machine.path.empty();
    case Fact::instance: return machine.instance != nullptr;
    case Fact::count: return machine.devices.has_value();
    case Fact::cards: return any([](const DeviceView &d) { return d.accelerator != nullptr || !d.product.empty(); });
    case Fact::memory: return any([](const DeviceView &d) { return d.memory_bytes.has_value(); });
    case Fact::uuids: return any([](const DeviceView &d) { return !d.uuid.empty(); });
    case Fact::numa: return any([](const DeviceView &d) { return d.numa.has_value(); });
    case Fact::slices: return any([](const DeviceView &d) { return !d.slices.empty(); });
    case Fact::links: return !machine.links.empty();
  }
  return false;
}

}  // namespace

SourcedMachine::SourcedMachine(MachineView view, const std::string &source) : machine(std::move(view)) {
  sources.fill(&source);
  sort_links(machine.links);
  if (machine.instance != nullptr && !machine.devices) {
    machine.devices.emplace(machine.instance->devices, DeviceView{.accelerator = machine.instance->accelerator});
  }
}

std::optional<Conflict> find_conflict(const MachineView &ours, const MachineView &theirs) {
  if (!holds_in_order(ours.path, theirs.path) && !holds_in_order(theirs.path, ours.path)) {
    return Conflict{Fact::path, Fact::path, "it in " + quote(join(ours.path, "/")),
                    "it in " + quote(join(theirs.path, "/"))};
  }
  if (ours.instance != nullptr && theirs.instance != nullptr && ours.instance != theirs.instance) {
    return Conflict{Fact::instance, Fact::instance, "the instance " + ours.instance->id, theirs.instance->id};
  }
  if (!ours.devices || !theirs.devices) return std::nullopt;
  const size_t count = ours.devices->size();
  if (count != theirs.devices->size()) {
    return Conflict{Fact::count, Fact::count, format("{} device{}", count, count == 1 ? "" : "s"),
                    format("{}", theirs.devices->size())};
  }
  std::optional<MachineView> renumbered;
  if (const auto places = places_in(ours, theirs); !places.empty()) renumber(renumbered.emplace(theirs), places);
  const MachineView &aligned = renumbered ? *renumbered : theirs;
  for (size_t i = 0; i < count; ++i) {
    if (auto conflict = find_device_conflict((*ours.devices)[i], (*aligned.devices)[i], i)) return conflict;
  }
  return find_link_conflict(ours, aligned);
}

void merge_machine(SourcedMachine &ours, SourcedMachine theirs, std::vector<std::string> &warnings) {
  MachineView &machine = ours.machine, &other = theirs.machine;
  // A tool's own numbering comes before the order of the bus.
  if (const auto places = places_in(machine, other); !places.empty()) {
    if (!machine.devices->front().index && other.devices->front().index) {
      renumber(machine, places_in(other, machine));
    } else {
      renumber(other, places);
    }
  }
  for (size_t fact = 0; fact < ours.sources.size(); ++fact) {
    if (!has_fact(machine, Fact(fact)) && has_fact(other, Fact(fact))) ours.sources[fact] = theirs.sources[fact];
  }
  merge_links(ours, theirs, warnings);
  if (other.path.size() > machine.path.size()) machine.path = std::move(other.path);
  if (machine.instance == nullptr) machine.instance = other.instance;
  if (!machine.host_memory_bytes) machine.host_memory_bytes = other.host_memory_bytes;
  machine.schedulable &= other.schedulable;
  machine.is_partial |= other.is_partial;
  if (machine.partitions.empty()) machine.partitions = std::move(other.partitions);
  if (!machine.devices) {
    machine.devices = std::move(other.devices);
  } else if (other.devices) {
    for (size_t i = 0; i < other.devices->size(); ++i)
      merge_device((*machine.devices)[i], std::move((*other.devices)[i]));
  }
}

}  // namespace accelplan
