#pragma once

#include "import/check.hpp"

namespace accelplan {

// A flag or a key that is not known, and is nearly one that is. No plan counts it, since it may be a newer release's.
struct Typo {
  std::string typed, meant;
  bool bears_on_memory = false;
  size_t first = 0, end = 0;  // its words in the job's command; none for a key of a config
};
std::vector<Typo> typos_of(const CheckedJob &job);

// The words of the job's command, with each typo corrected. One that would then change the plan is marked to be
// dropped.
struct MendedWords {
  std::vector<std::string> words;
  std::vector<bool> is_dropped;

  explicit MendedWords(const CheckedJob &job);
  void drop(size_t first, size_t end);
};

}  // namespace accelplan
