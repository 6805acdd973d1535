#pragma once

#include <accelplan/accelplan.h>

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <string>

namespace bench {

inline void check(accelplan_status status) {
  if (status == ACCELPLAN_STATUS_OK) return;
  std::fprintf(stderr, "a benchmarked call failed: %s\n", accelplan_status_name(status));
  std::abort();
}

// Seconds per call of `body(i)`: the fastest of 15 batches of 10 ms or more, which is the least disturbed.
template <typename Body>
double seconds_per_call(const Body &body) {
  const auto batch = [&](int64_t calls) {
    const auto start = std::chrono::steady_clock::now();
    for (int64_t i = 0; i < calls; ++i) body(i);
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  };
  int64_t calls = 1;
  while (batch(calls) < 0.01) calls *= 2;
  double best = batch(calls);
  for (int round = 1; round < 15; ++round) best = std::min(best, batch(calls));
  return best / static_cast<double>(calls);
}

// getrusage() would count the peak of the process that started this one.
inline double peak_bytes() {
  std::ifstream status("/proc/self/status");
  std::string word;
  while (status >> word && word != "VmHWM:") continue;
  double kib = 0;
  status >> kib;
  return kib * 1024;
}

// Collects figures by case, and prints them as the one JSON object that _harness.py reads.
class Results {
 public:
  void add(const std::string &name, double figure) {
    std::printf("%c\"%s\": %.6g", before_, name.c_str(), figure);
    before_ = ',';
  }
  ~Results() { std::puts("}"); }

 private:
  char before_ = '{';
};

}  // namespace bench
