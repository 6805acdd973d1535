// libFuzzer's entry points. The variable ACCELPLAN_FUZZ_TARGET picks the target.
#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <random>
#include <string>
#include <vector>

#include "targets.hpp"

// NOLINTBEGIN(readability-identifier-naming): libFuzzer's names
extern "C" size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t capacity);

namespace {

constexpr std::string_view kEdgeValues[] = {
    "0",
    "1",
    "2",
    "3",
    "7",
    "-1",
    "-2",
    "33",
    "64",
    "65",
    "255",
    "4096",
    "4097",
    "65536",
    "16777216",
    "1073741824",
    "2147483647",
    "2147483648",
    "4294967296",
    "1125899906842624",
    "4611686018427387904",
    "9223372036854775807",
    "-9223372036854775808",
    "0.5",
    "1e-300",
    "1e18",
    "1e308",
    "NaN",
    "Infinity",
    "null",
    "true",
    "false",
    "[]",
    "{}",
    "\"\"",
};

struct Span {
  size_t at, size;
};

template <typename Belongs>
std::vector<Span> runs_of(std::string_view text, Belongs belongs) {
  std::vector<Span> runs;
  for (size_t at = 0; at < text.size(); ++at) {
    if (!belongs(text[at])) continue;
    if (runs.empty() || runs.back().at + runs.back().size != at) runs.push_back({at, 0});
    ++runs.back().size;
  }
  return runs;
}

// Changing bytes at random mostly breaks the syntax. This changes a whole number, word or line instead.
void change_token(std::string &text, std::minstd_rand &random) {
  const auto kind = random() % 8;
  const std::vector<Span> runs = runs_of(text, [&](char c) {
    const bool is_digit = c >= '0' && c <= '9';
    return kind < 4   ? is_digit
           : kind < 6 ? is_digit || c == '_' || std::isalpha(static_cast<uint8_t>(c)) != 0
                      : c != '\n';
  });
  if (runs.empty()) return;
  const Span run = runs[random() % runs.size()], other = runs[random() % runs.size()];
  const std::string copy = text.substr(other.at, other.size);
  if (kind < 3 || kind == 4) text.replace(run.at, run.size, kEdgeValues[random() % std::size(kEdgeValues)]);
  if (kind == 3 || kind == 5) text.replace(run.at, run.size, copy);
  if (kind == 6) text.insert(run.at, copy + '\n');
  if (kind == 7) text.erase(run.at, run.size + 1);
}

}  // namespace

extern "C" size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t capacity, unsigned seed) {
  std::minstd_rand random(seed);
  if (random() % 3 == 0) return LLVMFuzzerMutate(data, size, capacity);
  std::string text(data, data + size);
  change_token(text, random);
  size = std::min(text.size(), capacity);
  std::copy_n(text.begin(), size, data);
  return size;
}

extern "C" int LLVMFuzzerTestOneInput(const char *data, size_t size) {
  static const char *const target = std::getenv("ACCELPLAN_FUZZ_TARGET");
  fuzz::run_target(target != nullptr ? target : "", {data, size});
  return 0;
}
// NOLINTEND(readability-identifier-naming)
