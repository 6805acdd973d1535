#include "topology/fabric.hpp"

#include <algorithm>
#include <array>

namespace accelplan {
namespace {

// Nobody builds a larger machine, and the pairs grow as the square.
constexpr int32_t kMostWiredDevices = 256;

struct Wired {
  const Accelerator &card;
  int32_t count;
};

// Each gives the lanes between devices a < b: 0 when their number is unknown, and nothing when there is no link.
using Lanes = std::optional<int32_t>;

Lanes through_a_switch(const Wired &machine, int32_t /*a*/, int32_t /*b*/) {
  return machine.card.link_count.value_or(0);
}

Lanes in_pairs(const Wired &machine, int32_t a, int32_t b) {
  return a / 2 == b / 2 ? Lanes(machine.card.link_count.value_or(0)) : std::nullopt;
}

// The DGX-1 with V100s. A four-card board is its first half.
Lanes in_a_cube_mesh(const Wired & /*machine*/, int32_t a, int32_t b) {
  constexpr auto kRows = std::to_array<std::string_view>(
      {"01122000", "10210200", "12020010", "21200001", "20000112", "02001021", "00101202", "00012120"});
  return b < 8 && kRows[a][b] != '0' ? Lanes(kRows[a][b] - '0') : std::nullopt;
}

Lanes to_every_other(const Wired &machine, int32_t /*a*/, int32_t /*b*/) {
  return machine.card.link_count.value_or(0) >= machine.count - 1 ? Lanes(0) : std::nullopt;
}

Lanes in_a_ring(const Wired &machine, int32_t a, int32_t b) {
  return b - a == 1 || b - a == machine.count - 1 ? Lanes(0) : std::nullopt;
}

// Four by four, numbered by rows.
Lanes in_a_torus(const Wired & /*machine*/, int32_t a, int32_t b) {
  const bool in_row = a / 4 == b / 4 && (b - a) % 2 == 1;
  return b < 16 && (in_row || b - a == 4 || b - a == 12) ? Lanes(0) : std::nullopt;
}

Lanes in_two_columns(const Wired & /*machine*/, int32_t a, int32_t b) {
  return a / 2 == b / 2 || b - a == 2 ? Lanes(0) : std::nullopt;
}

struct Fabric {
  std::string_view name;                      // as instances have it
  std::array<std::string_view, 3> usual_for;  // the cards' link types
  LinkType type;
  Lanes (*lanes)(const Wired &, int32_t, int32_t);
};

constexpr auto kFabrics = std::to_array<Fabric>({
    {"nvswitch", {"nvlink3", "nvlink4", "nvlink5"}, LinkType::nvl, through_a_switch},
    {"nvswitch-multinode", {}, LinkType::nvl, through_a_switch},
    {"nvlink-pairs", {}, LinkType::nvl, in_pairs},
    {"nvlink-cube-mesh", {"nvlink2"}, LinkType::nvl, in_a_cube_mesh},
    {"nvlink-mesh", {}, LinkType::nvl, in_a_cube_mesh},
    {"xgmi-mesh", {"xgmi"}, LinkType::xgmi, to_every_other},
    {"hccs-mesh", {"hccs"}, LinkType::hccs, to_every_other},
    {"roce-mesh", {"roce"}, LinkType::roce, to_every_other},
    {"neuronlink-ring", {"neuronlink1", "neuronlink2"}, LinkType::neuron, in_a_ring},
    {"neuronlink-torus", {"neuronlink3"}, LinkType::neuron, in_a_torus},
    {"ici", {"ici"}, LinkType::ici, in_two_columns},
});

template <typename LinkOf>
std::vector<LinkView> every_pair(int32_t count, const LinkOf &link_of) {
  std::vector<LinkView> links;
  if (count > kMostWiredDevices) return links;
  links.reserve(count * (count - 1) / 2);
  for (int32_t a = 0; a < count; ++a) {
    for (int32_t b = a + 1; b < count; ++b) links.push_back({a, b, link_of(a, b)});
  }
  return links;
}

std::vector<LinkView> links_of_fabric(const Fabric &fabric, const Wired &machine) {
  return every_pair(machine.count, [&](int32_t a, int32_t b) {
    const Lanes lanes = fabric.lanes(machine, a, b);
    return lanes ? Link{fabric.type, *lanes} : Link{LinkType::pcie};
  });
}

const Fabric *usual_fabric(const Accelerator &card) {
  if (card.link_type.empty()) return nullptr;
  const auto found = std::ranges::find_if(
      kFabrics, [&](const Fabric &fabric) { return std::ranges::count(fabric.usual_for, card.link_type) > 0; });
  return found != kFabrics.end() ? &*found : nullptr;
}

}  // namespace

std::vector<LinkView> pcie_links(int32_t count) {
  return every_pair(count, [](int32_t, int32_t) { return Link{LinkType::pcie}; });
}

std::vector<LinkView> usual_links(const Accelerator &card, int32_t count) {
  const Fabric *fabric = usual_fabric(card);
  return fabric != nullptr ? links_of_fabric(*fabric, {card, count}) : pcie_links(count);
}

std::vector<LinkView> instance_links(const Instance &instance) {
  if (instance.fabric.empty()) return usual_links(*instance.accelerator, instance.devices);
  const auto fabric = std::ranges::find(kFabrics, instance.fabric, &Fabric::name);
  if (fabric == kFabrics.end()) return pcie_links(instance.devices);
  return links_of_fabric(*fabric, {*instance.accelerator, instance.devices});
}

bool always_has_nvlink(const Accelerator &card) {
  const Fabric *fabric = usual_fabric(card);
  return fabric != nullptr && fabric->type == LinkType::nvl;
}

}  // namespace accelplan
