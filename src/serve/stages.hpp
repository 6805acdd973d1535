#pragma once

#include "serve/ledger.hpp"

namespace accelplan {

// Fills `ledger` for ranks that differ, moving layers from small cards to large ones where that enlarges the pool.
void fill_balanced(Ledger &ledger, const Workload &workload, const Parallel &parallel,
                   std::span<const RankMemory> ranks, bool is_linked);

// Each stage's layers, when they differ from the engine's own division; else empty.
std::vector<int64_t> uneven_stage_layers(const Ledger &ledger, const Workload &workload);

}  // namespace accelplan
