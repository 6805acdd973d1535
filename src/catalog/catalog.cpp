#include "catalog/catalog.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/suggest.hpp"

namespace accelplan {
namespace {

using NameEquality = bool (*)(std::string_view, std::string_view);
constexpr NameEquality kStrictThenLoose[] = {equal_ignoring_case, equal_loosely};

std::string_view pci_vendor_name(int32_t vendor_id) {
  constexpr int32_t kNvidia = 0x10de, kAmd = 0x1002;
  if (vendor_id == kNvidia) return "NVIDIA";
  return vendor_id == kAmd ? "AMD" : "";
}

template <typename Item>
std::vector<std::string_view> ids_of(std::span<const Item> items) {
  std::vector<std::string_view> ids;
  ids.reserve(items.size());
  for (const Item &item : items) ids.push_back(item.id);
  return ids;
}

template <typename Item>
void sort_distinct(std::vector<Item> &items) {
  std::ranges::sort(items);
  items.erase(std::unique(items.begin(), items.end()), items.end());
}

}  // namespace

std::string_view without_sagemaker_prefix(std::string_view name) {
  constexpr std::string_view kPrefix = "ml.";
  return equal_ignoring_case(name.substr(0, kPrefix.size()), kPrefix) ? name.substr(kPrefix.size()) : name;
}

Catalog::Catalog(CatalogContents contents)
    : contents_(std::move(contents)),
      accelerator_ids_(contents_.accelerators, &Accelerator::id),
      instance_ids_(contents_.instances, &Instance::id),
      platform_names_(contents_.names, &PlatformName::name) {
  for (Instance &instance : contents_.instances) {
    instance.accelerator = &contents_.accelerators.at(instance.accelerator_index);
  }
}

std::vector<std::string_view> Catalog::platforms() const {
  std::vector<std::string_view> names;
  names.reserve(contents_.names.size());
  for (const PlatformName &entry : contents_.names) names.push_back(entry.platform);
  sort_distinct(names);
  return names;
}

// Visits the cards of the first rule that any card meets, some perhaps twice.
template <typename Visit>
void Catalog::visit_candidates(std::string_view name, std::string_view platform, const Visit &visit) const {
  name = trim(name);
  bool found = false;
  const auto by_id = [&](NameEquality equal) {
    accelerator_ids_.visit(name, [&](size_t index) {
      if (!equal(contents_.accelerators[index].id, name)) return;
      found = true;
      visit(contents_.accelerators[index]);
    });
    return found;
  };
  const auto by_name = [&](NameEquality equal, const auto &applies) {
    platform_names_.visit(name, [&](size_t index) {
      const PlatformName &entry = contents_.names[index];
      if (!applies(entry) || !equal(entry.name, name)) return;
      found = true;
      visit(contents_.accelerators[entry.accelerator_index]);
    });
    return found;
  };
  const auto on_platform = [&](const PlatformName &entry) { return equal_ignoring_case(entry.platform, platform); };
  const auto unambiguous = [](const PlatformName &entry) { return !entry.is_ambiguous; };
  const auto ambiguous = [](const PlatformName &entry) { return entry.is_ambiguous; };

  for (const NameEquality equal : kStrictThenLoose) {
    if (platform.empty() ? by_id(equal) || by_name(equal, unambiguous) || by_name(equal, ambiguous)
                         : by_name(equal, on_platform) || by_id(equal)) {
      return;
    }
  }
}

const Accelerator *Catalog::find_accelerator(std::string_view name, std::string_view platform) const {
  const Accelerator *found = nullptr;
  bool several = false;
  visit_candidates(name, platform, [&](const Accelerator &card) {
    several |= found != nullptr && found != &card;
    found = &card;
  });
  return several ? nullptr : found;
}

std::vector<const Accelerator *> Catalog::accelerators_named(std::string_view name, std::string_view platform) const {
  std::vector<const Accelerator *> cards;
  visit_candidates(name, platform, [&](const Accelerator &card) { cards.push_back(&card); });
  sort_distinct(cards);
  return cards;
}

const Accelerator &Catalog::accelerator(std::string_view name, std::string_view platform) const {
  if (!platform.empty()) check_platform(platform);
  if (const Accelerator *card = find_accelerator(name, platform)) return *card;

  const std::string where = platform.empty() ? "" : format(" on {}", platform);
  std::vector<std::string_view> names;
  for (const Accelerator *card : accelerators_named(name, platform)) names.push_back(card->id);
  if (!names.empty()) {
    fail(Status::invalid_argument, "ambiguous_name", "{}{} could mean several cards: {}", quote(name), where,
         join(names, ", "));
  }
  for (const PlatformName &entry : contents_.names) {
    if (platform.empty() || equal_ignoring_case(entry.platform, platform)) names.push_back(entry.name);
  }
  sort_distinct(names);
  std::string hint = platform.empty() ? did_you_mean(name, ids_of(accelerators())) : "";
  if (hint.empty()) hint = did_you_mean(name, names);
  fail(Status::not_found, "unknown_accelerator", "no accelerator is called {}{}{}", quote(name), where, hint);
}

std::vector<const Accelerator *> Catalog::accelerators_with_pci_id(int32_t vendor_id, int32_t device_id) const {
  const std::string_view vendor = pci_vendor_name(vendor_id);
  std::vector<const Accelerator *> cards;
  for (const Accelerator &card : accelerators()) {
    if (!vendor.empty() && card.vendor == vendor && std::ranges::count(card.pci_device_ids, device_id) > 0) {
      cards.push_back(&card);
    }
  }
  return cards;
}

const char *Catalog::find_platform_name(const Accelerator &card, std::string_view platform) const {
  const auto index = index_of(card);
  const auto found = std::ranges::find_if(contents_.names, [&](const PlatformName &entry) {
    return entry.accelerator_index == index && equal_ignoring_case(entry.platform, platform);
  });
  return found != contents_.names.end() ? found->name.data() : nullptr;
}

void Catalog::check_platform(std::string_view platform) const {
  const auto is_it = [&](const PlatformName &entry) { return equal_ignoring_case(entry.platform, platform); };
  if (std::ranges::any_of(contents_.names, is_it)) return;
  const auto known = platforms();
  std::string hint = did_you_mean(platform, known);
  if (hint.empty() && !known.empty()) hint = "; there are " + join(known, ", ");
  fail(Status::not_found, "unknown_platform", "no platform is called {}{}", quote(platform), hint);
}

const Instance *Catalog::find_instance(std::string_view name) const {
  const Instance *found = nullptr;
  const std::string_view id = without_sagemaker_prefix(trim(name));
  instance_ids_.visit(id, [&](size_t index) {
    if (equal_ignoring_case(contents_.instances[index].id, id)) found = &contents_.instances[index];
  });
  return found;
}

const Instance &Catalog::instance(std::string_view name) const {
  if (const Instance *found = find_instance(name)) return *found;
  fail_unknown_instance(name);
}

void Catalog::fail_unknown_instance(std::string_view name) const {
  fail(Status::not_found, "unknown_instance", "no instance type is called {}{}", quote(name),
       did_you_mean(without_sagemaker_prefix(name), ids_of(instances())));
}

std::string Catalog::suggest_hardware(std::string_view name) const {
  std::vector<std::string_view> names = ids_of(instances());
  for (const Accelerator &card : accelerators()) names.push_back(card.id);
  std::string hint = did_you_mean(without_sagemaker_prefix(name), names);
  if (!hint.empty()) return hint;
  names.clear();
  for (const PlatformName &entry : contents_.names) names.push_back(entry.name);
  sort_distinct(names);
  return did_you_mean(name, names);
}

}  // namespace accelplan
