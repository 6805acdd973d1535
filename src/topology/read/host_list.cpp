#include "topology/read/host_list.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace accelplan {
namespace {

constexpr int64_t kPastAnyLimit = int64_t{1} << 30;

struct NumberRange {
  int64_t first, last;
  size_t width;
};

// Text, and then a number from one of the ranges, if it has any.
struct NamePart {
  std::string_view text;
  std::vector<NumberRange> ranges;
};

[[noreturn]] void refuse_host_list(std::string_view name, Location where) {
  fail_at(where, Status::parse, "syntax", "expected a host list such as gpu[01-04,07], not {}", quote(name));
}

std::vector<NamePart> name_parts(std::string_view name, Location where) {
  std::vector<NamePart> parts;
  for (std::string_view rest = name; !rest.empty();) {
    const size_t open = rest.find('['), close = rest.find(']');
    if (close < open || (open != std::string_view::npos && close == std::string_view::npos) ||
        std::ssize(parts) == limits::kNesting) {
      refuse_host_list(name, where);
    }
    NamePart &part = parts.emplace_back(NamePart{rest.substr(0, open)});
    if (open == std::string_view::npos) break;
    for (const std::string_view range : split(rest.substr(open + 1, close - open - 1), ',')) {
      const size_t dash = range.find('-');
      const std::string_view low = trim(range.substr(0, dash));
      const auto first = parse_integer(low), last = parse_integer(trim(range.substr(dash + 1)));
      if (!first || !last || *last < *first || low.size() > 18) refuse_host_list(name, where);
      part.ranges.push_back({*first, *last, low.size()});
    }
    rest.remove_prefix(close + 1);
  }
  return parts;
}

int64_t count_names(const std::vector<NamePart> &parts) {
  int64_t count = parts.empty() ? 0 : 1;
  for (const NamePart &part : parts) {
    int64_t numbers = part.ranges.empty() ? 1 : 0;
    for (const NumberRange &range : part.ranges) numbers += std::min(range.last - range.first, kPastAnyLimit) + 1;
    count = std::min(count * std::min(numbers, kPastAnyLimit), kPastAnyLimit);
  }
  return count;
}

}  // namespace

std::vector<std::string_view> split_outside_brackets(std::string_view list) {
  std::vector<std::string_view> pieces;
  int64_t depth = 0;
  size_t start = 0;
  for (size_t i = 0; i <= list.size(); ++i) {
    const char c = i < list.size() ? list[i] : ',';
    depth += (c == '[' || c == '(' ? 1 : 0) - (c == ']' || c == ')' ? 1 : 0);
    if ((c != ',' && !is_space(c)) || (depth > 0 && i < list.size())) continue;
    if (const auto piece = trim(list.substr(start, i - start)); !piece.empty()) pieces.push_back(piece);
    start = i + 1;
  }
  return pieces;
}

int64_t count_host_list(std::string_view list, Location where) {
  int64_t count = 0;
  for (const std::string_view name : split_outside_brackets(list)) count += count_names(name_parts(name, where));
  return std::min(count, kPastAnyLimit);
}

std::vector<std::string> expand_host_list(std::string_view list, ExpansionBudget &budget, Location where) {
  budget.spend_machines(count_host_list(list, where), where);
  std::vector<std::string> names;
  for (const std::string_view name : split_outside_brackets(list)) {
    const std::vector<NamePart> parts = name_parts(name, where);
    int64_t longest = 0;
    for (const NamePart &part : parts) {
      longest += std::ssize(part.text);
      if (!part.ranges.empty())
        longest += static_cast<int64_t>(std::ranges::max(part.ranges, {}, &NumberRange::width).width);
    }
    budget.spend_text(count_names(parts) * longest, where);
    std::vector<std::string> starts(1);
    for (const NamePart &part : parts) {
      std::vector<std::string> longer;
      for (const std::string &start : starts) {
        if (part.ranges.empty()) longer.push_back(start + std::string(part.text));
        for (const auto &[first, last, width] : part.ranges) {
          for (int64_t i = 0; i <= last - first; ++i)
            longer.push_back(format("{}{}{:0{}}", start, part.text, first + i, width));
        }
      }
      starts = std::move(longer);
    }
    std::ranges::move(starts, std::back_inserter(names));
  }
  return names;
}

}  // namespace accelplan
