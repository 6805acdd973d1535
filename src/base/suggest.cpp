#include "base/suggest.hpp"

#include <algorithm>
#include <numeric>
#include <vector>

#include "base/text.hpp"

namespace accelplan {
namespace {

constexpr size_t kLongestName = 100;

// People mix up case and separators more than letters, so neither counts.
std::string letters_of(std::string_view name) {
  std::string letters = to_lower(name);
  std::erase_if(letters, [](char c) { return contains("-_. ", {&c, 1}); });
  return letters;
}

// Edits between two words, where swapping two neighbours is one.
size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<size_t> older(b.size() + 1), previous(b.size() + 1), row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (size_t i = 1; i <= a.size(); ++i) {
    older.swap(previous);
    previous.swap(row);
    row[0] = i;
    for (size_t j = 1; j <= b.size(); ++j) {
      row[j] = std::min({previous[j] + 1, row[j - 1] + 1, previous[j - 1] + (a[i - 1] == b[j - 1] ? 0 : 1)});
      if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1]) row[j] = std::min(row[j], older[j - 2] + 1);
    }
  }
  return row.back();
}

std::string digits_of(std::string letters) {
  std::erase_if(letters, [](char c) { return !is_digit(c); });
  return letters;
}

// Real names differ by a digit, and short ones by a letter: fp4 and fp8, use_lora and use_dora.
bool is_slip_for(const std::string &typed, const std::string &name) {
  constexpr size_t kShortName = 8, kLongName = 14;
  if ((name.ends_with("len") && typed == name + "gth") || (typed.ends_with("len") && name == typed + "gth"))
    return true;
  const size_t most = typed.size() >= kLongName ? 2 : 1;
  if (typed.size() > name.size() + most || name.size() > typed.size() + most) return false;
  if (typed.size() < kShortName && typed.size() == name.size() && !std::ranges::is_permutation(typed, name))
    return false;
  return edit_distance(typed, name) <= most && digits_of(typed) == digits_of(name);
}

}  // namespace

std::string_view misspelled_name(std::string_view typed, std::span<const std::string_view> names) {
  constexpr size_t kShortestName = 4;
  const std::string wanted = letters_of(typed);
  if (wanted.size() < kShortestName || wanted.size() > kLongestName) return {};
  std::string_view nearest;
  size_t least = SIZE_MAX;
  for (const std::string_view name : names) {
    const std::string letters = letters_of(name);
    if (letters.size() < kShortestName || !is_slip_for(wanted, letters)) continue;
    const size_t distance = edit_distance(wanted, letters);
    if (distance == least && name != nearest) nearest = {};
    if (distance < least) least = distance, nearest = name;
  }
  return nearest;
}

std::string did_you_mean(std::string_view typed, std::span<const std::string_view> names) {
  constexpr size_t kMostSuggestions = 3;
  const std::string wanted = letters_of(typed);
  if (wanted.empty() || wanted.size() > kLongestName) return {};

  const size_t farthest = std::max<size_t>(1, wanted.size() / 3);
  size_t best = farthest;
  std::vector<std::string_view> nearest;
  for (const std::string_view name : names) {
    const std::string letters = letters_of(name.substr(0, kLongestName));
    size_t distance = edit_distance(wanted, letters);
    if (wanted.size() >= 2 && letters.starts_with(wanted)) distance = std::min(distance, farthest);
    if (distance < best) {
      best = distance;
      nearest.clear();
    }
    if (distance == best && nearest.size() < kMostSuggestions && std::ranges::count(nearest, name) == 0) {
      nearest.push_back(name);
    }
  }
  return nearest.empty() ? "" : format("; did you mean {}?", join(nearest, " or "));
}

}  // namespace accelplan
