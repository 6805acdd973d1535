#include "import/files/shell_conditions.hpp"

#include <fnmatch.h>

#include <algorithm>

#include "import/unknown.hpp"

namespace accelplan {
namespace {

Truth compare_words(const std::string &left, std::string_view sign, const std::string &right) {
  if (contains(right, "*")) return std::nullopt;
  if (sign == "=" || sign == "==" || sign == "!=") return (left == right) == (sign != "!=");
  const auto a = parse_integer(left), b = parse_integer(right);
  if (!a || !b) return std::nullopt;
  const std::pair<std::string_view, bool> outcomes[] = {{"-eq", a == b}, {"-ne", a != b}, {"-lt", a < b},
                                                        {"-le", a <= b}, {"-gt", a > b},  {"-ge", a >= b}};
  const auto *found = std::ranges::find(outcomes, sign, &std::pair<std::string_view, bool>::first);
  return found != std::end(outcomes) ? Truth(found->second) : std::nullopt;
}

}  // namespace

Truth truth_of_test(std::span<const std::string> words) {
  if (std::ranges::any_of(words, has_unknown)) return std::nullopt;
  const bool is_negated = !words.empty() && words[0] == "!";
  if (is_negated) words = words.subspan(1);
  Truth truth;
  if (words.size() == 1) truth = !words[0].empty();
  if (words.size() == 2 && (words[0] == "-n" || words[0] == "-z")) truth = words[1].empty() == (words[0] == "-z");
  if (words.size() == 3) truth = compare_words(words[0], words[1], words[2]);
  return is_negated ? negation(truth) : truth;
}

Truth matches_pattern(const std::string &subject, const std::string &pattern) {
  constexpr size_t kLongest = 256;  // matching costs the product of their lengths
  if (pattern == "*" || pattern == subject) return true;
  if (has_unknown(subject) || has_unknown(pattern) || subject.size() + pattern.size() > kLongest) return std::nullopt;
  return ::fnmatch(pattern.c_str(), subject.c_str(), 0) == 0;
}

Truth ConditionalRun::goes_on_if(Truth condition) {
  if (!never_from_ && condition == false) never_from_ = variables_.mark();
  if (!never_from_ && !maybe_from_ && !condition) maybe_from_ = variables_.mark();
  return never_from_ ? Truth(false) : maybe_from_ ? std::nullopt : Truth(true);
}

void ConditionalRun::end() {
  if (never_from_) variables_.take_back(*never_from_);
  if (maybe_from_) variables_.make_uncertain(variables_.take_back(*maybe_from_));
  never_from_ = maybe_from_ = std::nullopt;
}

}  // namespace accelplan
