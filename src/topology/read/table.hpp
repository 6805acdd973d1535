#pragma once

#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "topology/read/paste.hpp"

// The tables that tools draw with bars, dashes and plus signs.
namespace accelplan {

struct TableRow {
  size_t line = 0;
  std::vector<std::string_view> cells;  // trimmed; at least one

  // Whether the first cell starts with these words, in any case and however they are spaced.
  bool starts_with(std::string_view words) const;
};

// Rows with nothing but rules and empty lines between them. One table may hold several boxes.
using Table = std::vector<TableRow>;

std::vector<Table> find_tables(const Paste &paste);

}  // namespace accelplan
