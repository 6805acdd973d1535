#pragma once

#include <optional>

#include "plan/ledger.hpp"

namespace accelplan {

// Estimates, with sequences half as long as the context. docs/accuracy.md gives the method and its measured error.
struct Speed {
  double decode_tokens_per_s = 0;  // of one stream, at the concurrency asked
  double total_tokens_per_s = 0;   // of all those streams
  double peak_tokens_per_s = 0;    // with as many streams as the pool and the batch hold
  int64_t prompt_tokens = 0;
  std::optional<double> decode_median_error;  // only for the kind of run that has been measured
  std::optional<double> first_token_s;        // for one such prompt on an idle server; needs the card's FLOPs
};

// Empty when a card's memory bandwidth is unknown, or the model generates no tokens.
std::optional<Speed> estimate_speed(const Workload &workload, const Ledger &ledger, const RankPlacement &placement,
                                    int64_t context);

}  // namespace accelplan
