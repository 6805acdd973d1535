#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.hpp"
#include "catalog/catalog.hpp"
#include "topology/budget.hpp"
#include "topology/view.hpp"

namespace accelplan {

// Text less what terminals, chats and editors add to it: colour codes, odd spaces, code fences and quotation marks in
// the margin. Lines end in LF and keep their numbers.
std::string clean_paste(std::string_view text);

// The cleaned text that the readers search, and the views that they find in it. `line` counts from 0.
struct Paste {
  const Catalog &catalog;
  std::string_view source;
  std::vector<std::string_view> lines;
  std::vector<View> views;
  ExpansionBudget budget;  // of all its documents together

  Location at(size_t line) const { return {source, static_cast<int64_t>(line) + 1}; }

  // A view of the output that starts at `line`. The reference lasts until the next is added.
  View &add_view(size_t line);
  // As add_view(), with one unnamed machine that has no devices yet.
  View &add_machine_view(size_t line);

  template <typename... Args>
  [[noreturn]] void refuse(size_t line, fmt::format_string<const Args &...> pattern, const Args &...args) const {
    throw_error(Status::parse, "syntax", at(line), pattern, fmt::make_format_args(args...));
  }
};

}  // namespace accelplan
