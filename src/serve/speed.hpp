#pragma once

#include <optional>

#include "serve/ledger.hpp"

namespace accelplan {

// With sequences half as long as the context.
// Empty when a card's memory bandwidth is unknown, or the model generates no tokens.
std::optional<Speed> estimate_speed(const Workload &workload, const Ledger &ledger, const RankPlacement &placement,
                                    int64_t context);

}  // namespace accelplan
