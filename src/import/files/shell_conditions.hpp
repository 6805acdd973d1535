#pragma once

#include <span>

#include "import/files/variables.hpp"

// Whether a script's commands run, as far as its own text says.
namespace accelplan {

using Truth = std::optional<bool>;  // empty when it depends on something outside the file

inline Truth negation(Truth truth) { return truth ? Truth(!*truth) : truth; }
inline Truth both(Truth a, Truth b) { return a == false || b == false ? Truth(false) : a && b ? a : std::nullopt; }
inline Truth either(Truth a, Truth b) { return negation(both(negation(a), negation(b))); }

// Of the words between [ and ].
Truth truth_of_test(std::span<const std::string> words);
// Of a pattern of `case`.
Truth matches_pattern(const std::string &subject, const std::string &pattern);

// Commands of which each runs only if the one before it did. They see each other's variables, and those last only as
// surely as they ran.
class ConditionalRun {
 public:
  explicit ConditionalRun(Variables &variables) : variables_(variables) {}

  // Gives whether the next command runs.
  Truth goes_on_if(Truth condition);
  void end();

 private:
  Variables &variables_;
  std::optional<size_t> maybe_from_, never_from_;  // marks of the variables
};

}  // namespace accelplan
