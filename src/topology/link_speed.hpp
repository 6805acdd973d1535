#pragma once

#include <cstdint>

#include "topology/layout.hpp"

namespace accelplan {

// What a link of this type and width carries in one direction between two cards, either of which may be null. It is
// modelled, for the slowest generation where a card is unknown, and 0 when no speed is published.
int64_t modelled_speed(const Link &link, const Accelerator *a, const Accelerator *b);

// Orders links for placement: the speed where it is known, and otherwise a stand-in that ranks the link by its type.
int64_t ranking_speed(const Link &link);

// True for NVLink and its like, as against PCIe and the network.
bool joins_cards_directly(const Link &link);

// How much a pair gains from being in one job. The scale is that of NVIDIA's Kubernetes device plugin.
int32_t pair_score(const Link &link);

}  // namespace accelplan
