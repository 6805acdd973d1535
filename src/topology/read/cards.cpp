#include "topology/read/cards.hpp"

#include <algorithm>
#include <cstdlib>
#include <map>
#include <numeric>

#include "base/checked.hpp"
#include "base/text.hpp"
#include "topology/read/fields.hpp"

namespace accelplan {
namespace {

using Cards = std::vector<const Accelerator *>;

bool within_percent(int64_t a, int64_t b, int64_t percent) { return std::abs(a - b) <= b / 100 * percent; }

// The catalog lacks some cards, so a cut name counts only when the cut falls after the model and inside a word:
// "Tesla V100-SXM2..." does, while "GeForce RTX 4070 ..." may be a Ti or a SUPER.
Cards cards_with_cut_name(const Catalog &catalog, std::string_view start) {
  const size_t model = start.find_first_of("0123456789");
  if (start.ends_with(' ') || start.find_first_of(" -", model) == std::string_view::npos) return {};
  Cards cards;
  for (const PlatformName &name : catalog.contents().names) {
    const Accelerator *card = &catalog.accelerators()[name.accelerator_index];
    if (name.name.starts_with(start) && std::ranges::find(cards, card) == cards.end()) cards.push_back(card);
  }
  return cards;
}

Cards cards_named(const Catalog &catalog, std::string_view product, std::string_view platform) {
  if (product.empty()) return {};
  if (product.ends_with("...")) return cards_with_cut_name(catalog, product.substr(0, product.size() - 3));
  Cards cards = catalog.accelerators_named(product, platform);
  if (cards.empty()) cards = catalog.accelerators_named(product);
  // Drivers have added and dropped the maker's name over the years.
  for (const std::string_view maker : {"NVIDIA ", "AMD "}) {
    if (!cards.empty()) break;
    const std::string other =
        product.starts_with(maker) ? std::string(product.substr(maker.size())) : format("{}{}", maker, product);
    if (!platform.empty()) cards = catalog.accelerators_named(other, platform);
  }
  return cards;
}

}  // namespace

void identify_card(const Catalog &catalog, DeviceView &device, std::string_view platform, PciId pci) {
  Cards cards = cards_named(catalog, device.product, platform);
  if (cards.size() != 1 && pci.vendor != 0) {
    Cards by_id = catalog.accelerators_with_pci_id(static_cast<int32_t>(pci.vendor), static_cast<int32_t>(pci.device));
    if (!by_id.empty()) cards = std::move(by_id);
  }
  if (device.memory_bytes && (cards.size() > 1 || device.product.ends_with("..."))) {
    std::erase_if(cards, [&](const Accelerator *card) {
      return card->driver_total_bytes && !within_percent(*device.memory_bytes, *card->driver_total_bytes, 8);
    });
  }
  if (cards.size() == 1) device.accelerator = cards[0];
}

SliceView slice_of_size(const DeviceView &device, std::optional<int64_t> bytes) {
  SliceView slice{.memory_bytes = bytes};
  if (device.accelerator == nullptr || !bytes) return slice;
  int matches = 0;
  for (const MigProfile &profile : device.accelerator->mig_profiles) {
    const bool is_variant = profile.name.find_first_of("+-") != std::string::npos;
    if (is_variant || !profile.usable_bytes || !within_percent(*bytes, *profile.usable_bytes, 3)) continue;
    slice.profile = ++matches == 1 ? profile.name : "";
  }
  return slice;
}

std::vector<DeviceView> cards_of_slices(const DeviceView &card, std::vector<SliceView> slices, int64_t count) {
  if (count <= 0) {
    int64_t compute_slices = 7, needed = 0;
    std::map<std::string_view, int64_t> of_profile;
    if (card.accelerator != nullptr && !card.accelerator->mig_profiles.empty()) {
      compute_slices = std::ranges::max(card.accelerator->mig_profiles, {}, &MigProfile::compute_slices).compute_slices;
    }
    for (const SliceView &slice : slices) {
      const int64_t size = std::clamp<int64_t>(leading_index(slice.profile).value_or(1), 1, 7);
      const MigProfile *known =
          card.accelerator != nullptr ? card.accelerator->find_mig_profile(slice.profile) : nullptr;
      const int64_t most = known != nullptr ? known->max_instances : compute_slices / size;
      needed += size;
      count = std::max(count, ceil_div(++of_profile[slice.profile], std::max<int64_t>(most, 1)));
    }
    count = std::max(count, ceil_div(needed, std::max<int64_t>(compute_slices, 1)));
  }
  std::vector<DeviceView> cards(count, card);
  for (size_t i = 0; i < slices.size(); ++i) cards[i % cards.size()].slices.push_back(std::move(slices[i]));
  return cards;
}

std::vector<int32_t> order_devices(std::vector<DeviceView> &devices) {
  const bool by_index = std::ranges::all_of(devices, [](const DeviceView &d) { return d.index.has_value(); });
  const bool by_bus = std::ranges::all_of(devices, [](const DeviceView &d) { return d.bus_id.has_value(); });
  std::vector<size_t> order(devices.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](size_t i) {
    return std::pair(by_index ? *devices[i].index : 0, by_bus ? *devices[i].bus_id : 0);
  });
  std::vector<int32_t> places(devices.size());
  std::vector<DeviceView> sorted;
  for (const size_t old : order) {
    places[old] = static_cast<int32_t>(sorted.size());
    sorted.push_back(std::move(devices[old]));
    if (!by_index) sorted.back().index.reset();
  }
  devices = std::move(sorted);
  return places;
}

void warn_of_renumbering(View &view) {
  int32_t place = 0;
  for (const DeviceView &device : *view.machines[0].devices) {
    if (device.index && *device.index != place) {
      view.warnings.push_back(format("{}: some devices are not listed, so the tool's device {} is device {} here",
                                     view.source, *device.index, place));
      return;
    }
    ++place;
  }
}

void allocate_first(std::vector<DeviceView> &devices, int64_t count) {
  for (DeviceView &device : devices) {
    if (!device.allocated && count-- > 0) device.allocated = true;
  }
}

}  // namespace accelplan
