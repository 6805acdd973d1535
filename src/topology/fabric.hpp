#pragma once

#include <cstdint>
#include <vector>

#include "topology/view.hpp"

// How cards are wired when only their name or their instance's is known.
namespace accelplan {

// The links among `count` of one card, as its boards are built. Pairs that no fabric joins are PCIE.
std::vector<LinkView> usual_links(const Accelerator &card, int32_t count);

// The links of an instance's fabric, or else the usual ones of its card.
std::vector<LinkView> instance_links(const Instance &instance);

// PCIE between every two.
std::vector<LinkView> pcie_links(int32_t count);

// True for a card that is built onto an NVLink board, rather than one that takes an optional bridge.
bool always_has_nvlink(const Accelerator &card);

}  // namespace accelplan
