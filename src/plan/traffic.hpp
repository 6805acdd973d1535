#pragma once

#include <optional>
#include <vector>

// Estimates of a whole deployment under load. docs/engines.md gives the method.
namespace accelplan {

struct LoadPoint {
  double requests_per_s = 0, concurrency = 0;
  double ttft_s = 0, tpot_s = 0, ttft_p99_s = 0;
};

struct Traffic : LoadPoint {
  double max_requests_per_s = 0;   // within the limits
  double peak_requests_per_s = 0;  // with none
  std::optional<double> error;     // relative; empty where no run like this was measured
};

}  // namespace accelplan
