#include "topology/read/table.hpp"

#include <algorithm>
#include <utility>

#include "base/text.hpp"

namespace accelplan {

bool TableRow::starts_with(std::string_view words) const {
  const auto wanted = split_words(words), found = split_words(cells[0]);
  return std::ranges::mismatch(wanted, found, equal_ignoring_case).in1 == wanted.end();
}

std::vector<Table> find_tables(const Paste &paste) {
  std::vector<Table> tables;
  bool is_open = false;
  for (size_t line = 0; line < paste.lines.size(); ++line) {
    std::string_view text = trim(paste.lines[line]);
    // Dots stand for rows that were left out.
    if (text.find_first_not_of("|+-=. ") == std::string_view::npos) continue;
    if (!text.starts_with('|')) {
      is_open = false;
      continue;
    }
    if (!std::exchange(is_open, true)) tables.emplace_back();
    text.remove_prefix(1);
    if (text.ends_with('|')) text.remove_suffix(1);
    TableRow &row = tables.back().emplace_back(TableRow{line, split(text, '|')});
    for (std::string_view &cell : row.cells) cell = trim(cell);
  }
  return tables;
}

}  // namespace accelplan
