#include "topology/link_speed.hpp"

#include <algorithm>
#include <array>

namespace accelplan {
namespace {

const Accelerator kUnknownCard;

// The figures are NCCL 2.30's, in bytes a second and one direction.
constexpr int64_t kMegabyte = 1'000'000;
constexpr int64_t kPcie3Lane = 750 * kMegabyte;         // doubles with each generation
constexpr int64_t kBetweenSockets = 6'000 * kMegabyte;  // of the slowest host, since no source says which it is

struct NvlinkGeneration {
  int32_t least_capability;
  int64_t lane_bytes_per_s;
};
constexpr auto kNvlinkGenerations = std::to_array<NvlinkGeneration>({
    {0, 18'000 * kMegabyte},
    {70, 20'000 * kMegabyte},
    {86, 12'000 * kMegabyte},
    {90, 20'600 * kMegabyte},
    {100, 40'100 * kMegabyte},
});

enum class Medium : uint8_t { unpublished, network, sockets, pcie_through_cpu, pcie, nvlink, card_links, fabric };

struct LinkKind {
  LinkType type;
  Medium medium;
  int32_t score;  // for each lane, where the link is the cards' own
};
constexpr auto kLinkKinds = std::to_array<LinkKind>({
    {LinkType::unknown, Medium::unpublished, 5}, {LinkType::loc, Medium::fabric, 2000},
    {LinkType::sys, Medium::sockets, 10},        {LinkType::phb, Medium::pcie_through_cpu, 30},
    {LinkType::pix, Medium::pcie, 50},           {LinkType::pib, Medium::pcie, 40},
    {LinkType::nvl, Medium::nvlink, 100},        {LinkType::nvb, Medium::nvlink, 80},
    {LinkType::net, Medium::network, 1},         {LinkType::node, Medium::pcie_through_cpu, 20},
    {LinkType::pxb, Medium::pcie, 40},           {LinkType::pcie, Medium::pcie_through_cpu, 20},
    {LinkType::xgmi, Medium::card_links, 100},   {LinkType::neuron, Medium::fabric, 100},
    {LinkType::hccs, Medium::card_links, 100},   {LinkType::sio, Medium::fabric, 200},
    {LinkType::metax, Medium::fabric, 100},      {LinkType::roce, Medium::card_links, 100},
    {LinkType::ici, Medium::card_links, 100},
});
static_assert(kLinkKinds.size() == kLinkTypeNames.size());
static_assert(std::ranges::is_sorted(kLinkKinds, {}, &LinkKind::type));

const LinkKind &kind_of(const Link &link) { return kLinkKinds[static_cast<size_t>(link.type)]; }

int64_t pcie_speed(const Link &link, const Accelerator &card) {
  const int64_t lanes = link.lanes > 0 ? std::min(link.lanes, 16) : 16;
  return (kPcie3Lane * lanes << std::clamp(card.pcie_generation.value_or(3), 1, 8)) / 8;
}

int64_t nvlink_speed(const Link &link, const Accelerator &card) {
  int64_t lane = 0;
  for (const auto &generation : kNvlinkGenerations) {
    if (card.compute_capability.value_or(0) >= generation.least_capability) lane = generation.lane_bytes_per_s;
  }
  return link.lanes > 0 ? lane * link.lanes : card.link_bytes_per_s.value_or(0);
}

int64_t speed_at(const Link &link, const Accelerator *known) {
  const Accelerator &card = known != nullptr ? *known : kUnknownCard;
  switch (kind_of(link).medium) {
    case Medium::pcie: return pcie_speed(link, card);
    case Medium::pcie_through_cpu: return pcie_speed(link, card) * 5 / 6;
    case Medium::sockets: return std::min(pcie_speed(link, card) * 5 / 6, kBetweenSockets);
    case Medium::nvlink: return nvlink_speed(link, card);
    case Medium::card_links:
      if (card.link_count.value_or(0) < 1) return 0;
      return card.link_bytes_per_s.value_or(0) / *card.link_count * std::clamp(link.lanes, 1, *card.link_count);
    default: return 0;
  }
}

}  // namespace

int64_t modelled_speed(const Link &link, const Accelerator *a, const Accelerator *b) {
  return a == b ? speed_at(link, a) : std::min(speed_at(link, a), speed_at(link, b));
}

bool joins_cards_directly(const Link &link) { return kind_of(link).medium >= Medium::nvlink; }

int32_t pair_score(const Link &link) {
  const LinkKind &kind = kind_of(link);
  return joins_cards_directly(link) ? kind.score * std::clamp(link.lanes, 1, 36) : kind.score;
}

int64_t ranking_speed(const Link &link) {
  constexpr int64_t kAboveAnyPcie = 100'000 * kMegabyte;
  if (link.bytes_per_s > 0) return link.bytes_per_s;
  return (joins_cards_directly(link) ? kAboveAnyPcie : 0) + pair_score(link);
}

}  // namespace accelplan
