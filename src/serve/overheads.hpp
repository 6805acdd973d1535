#pragma once

#include "serve/ledger.hpp"

// The fitted lines of a ledger, and what they leave for the pool. docs/engines.md gives the formulas.
namespace accelplan {

// Sets the activation and graph lines, which depend on the stage's layers but not on its device.
void add_working_memory(StageLedger &stage, const Workload &workload, const Parallel &parallel, const Tuning &tuning,
                        std::span<const int64_t> block_counts, bool is_last);

// Sets the device's lines, and the room that is left under the engine's rule.
void add_device(StageLedger &stage, const Workload &workload, const Tuning &tuning, const RankMemory &memory,
                bool is_linked);

// The stage's `utilization`, or the highest below it at which the engine starts and leaves --reserve free.
double most_utilization(const Workload &workload, const StageLedger &stage, double utilization);

int64_t fitted_error_bytes(const Workload &workload, const RankMemory &memory, bool is_linked);

}  // namespace accelplan
