#include "topology/read/matrix.hpp"

#include <algorithm>
#include <utility>

#include "base/text.hpp"
#include "topology/read/cards.hpp"
#include "topology/read/fields.hpp"
#include "topology/read/links.hpp"

namespace accelplan {
namespace {

using Words = std::vector<std::string_view>;

constexpr std::pair<std::string_view, DeviceType> kDeviceLabels[] = {
    {"GPU", DeviceType::gpu}, {"NPU", DeviceType::npu}, {"Phy-ID", DeviceType::npu},
    {"DCU", DeviceType::dcu}, {"HCU", DeviceType::dcu},
};

std::optional<DeviceView> device_labelled(std::string_view word) {
  for (const auto &[prefix, type] : kDeviceLabels) {
    if (const auto index = index_after(prefix, word)) return DeviceView{.type = type, .index = index};
  }
  const auto bus_id = parse_bus_id(word);
  return bus_id ? std::optional(DeviceView{.type = DeviceType::gpu, .bus_id = bus_id}) : std::nullopt;
}

bool is_diagonal(std::string_view cell) { return cell == "X" || cell == "0" || cell == "SELF"; }

// Where a word that lost a tab comes apart ("NIC8NIC9", "NODEPXB", "SYS0-31"), or its size.
size_t first_cell_size(std::string_view word) {
  for (const std::string_view label : {"GPU", "NIC", "mlx5_", "NV"}) {
    const size_t end = word.starts_with(label) ? word.find_first_not_of("0123456789", label.size()) : 0;
    if (end > label.size() && end < word.size() && to_lower(word[end]) >= 'a' && to_lower(word[end]) <= 'z') return end;
  }
  for (const std::string_view cell : {"SYS", "NODE", "PHB", "PXB", "PIX"}) {
    if (word.starts_with(cell)) return cell.size();
  }
  return word.size();
}

// Markdown's bars, stars and backticks count as spaces.
constexpr std::string_view kCellSeparators = " \t|*`";

Words cells_of(std::string_view line) {
  Words cells;
  for (size_t start = 0; (start = line.find_first_not_of(kCellSeparators, start)) != std::string_view::npos;) {
    std::string_view word = line.substr(start, line.find_first_of(kCellSeparators, start) - start);
    start += word.size();
    for (; !word.empty(); word.remove_prefix(cells.back().size()))
      cells.push_back(word.substr(0, first_cell_size(word)));
  }
  return cells;
}

std::string_view first_word(std::string_view line) {
  line.remove_prefix(std::min(line.find_first_not_of(kCellSeparators), line.size()));
  return line.substr(0, line.find_first_of(kCellSeparators));
}

bool is_blank_or_rule(std::string_view line) { return line.find_first_not_of(" \t|-:+") == std::string_view::npos; }

size_t next_filled(const Paste &paste, size_t line) {
  while (line < paste.lines.size() && is_blank_or_rule(paste.lines[line])) ++line;
  return line;
}

// Text may come before the headings on their line, as in "Topology: GPU0 GPU1".
std::optional<Matrix> headings_above(const Paste &paste, size_t line, std::string_view first_label) {
  const Words words = cells_of(paste.lines[line]);
  const auto first = std::ranges::find(words, first_label);
  if (first == words.end()) return std::nullopt;
  const auto end = std::find_if(first, words.end(), [](std::string_view word) { return !device_labelled(word); });
  const Words more(end, words.end());
  const bool is_alone = end - first == 1;
  if (is_alone && !more.empty() && !contains(paste.lines[line], "Affinity")) return std::nullopt;
  check_device_count(std::max<int64_t>(end - first, std::ssize(more)), paste.at(line));
  return Matrix{.line = line, .devices = {first, end}, .more_headings = more};
}

// Returns the last line that belongs to the matrix.
size_t read_matrix_rows(const Paste &paste, Matrix &matrix) {
  size_t last = matrix.line;
  for (size_t line = next_filled(paste, last + 1); line < paste.lines.size(); line = next_filled(paste, last + 1)) {
    Words cells = cells_of(paste.lines[line]);
    if (cells.empty()) break;
    MatrixRow row{line, cells[0], {cells.begin() + 1, cells.end()}};
    if (matrix.rows.size() < matrix.devices.size()) {
      if (row.label != matrix.devices[matrix.rows.size()]) break;
      matrix.rows.push_back(std::move(row));
    } else {
      if (row.cells.empty() || !link_named(row.cells[0])) break;
      if (device_labelled(row.label)) paste.refuse(line, "the matrix has a row but no column for {}", row.label);
      check_device_count(std::ssize(matrix.other_rows) + 1, paste.at(line));
      matrix.other_rows.push_back(std::move(row));
    }
    last = line;
  }
  return last;
}

}  // namespace

std::vector<Matrix> find_matrices(const Paste &paste) {
  std::vector<Matrix> matrices;
  std::optional<size_t> above, title;
  for (size_t line = next_filled(paste, 0); line < paste.lines.size(); line = next_filled(paste, line + 1)) {
    const std::string_view label = first_word(paste.lines[line]);
    if (device_labelled(label)) {
      const Words cells = cells_of(paste.lines[line]);
      auto matrix =
          above && cells.size() > 1 && !device_labelled(cells[1]) ? headings_above(paste, *above, label) : std::nullopt;
      if (matrix) {
        if (title) matrix->title = paste.lines[*title];
        line = read_matrix_rows(paste, *matrix);
        matrices.push_back(std::move(*matrix));
        above = title = std::nullopt;
        continue;
      }
      if (cells.size() > 2 && cells[1] == "X" && link_named(cells[2])) {
        paste.refuse(line, "the matrix's first line, which names the columns, is lost or wrapped");
      }
    }
    title = std::exchange(above, line);
  }
  return matrices;
}

View &add_matrix_view(Paste &paste, const Matrix &matrix) {
  const size_t count = matrix.devices.size();
  LinkCollector links;
  for (size_t from = 0; from < matrix.rows.size(); ++from) {
    const MatrixRow &row = matrix.rows[from];
    if (row.cells.size() < count) {
      paste.refuse(row.line, "the matrix is cut off or wrapped: the row of {} has {} cells for {} devices", row.label,
                   row.cells.size(), count);
    }
    for (size_t to = 0; to < count; ++to) {
      const auto link = link_named(row.cells[to]);
      if (from == to ? !is_diagonal(row.cells[to]) : !link) {
        paste.refuse(row.line, "expected {} between {} and {}, not {}", from == to ? "X" : "a link such as NV12 or SYS",
                     row.label, matrix.devices[to], quote(row.cells[to]));
      }
      if (link) links.add(static_cast<int32_t>(from), static_cast<int32_t>(to), *link);
    }
  }
  if (matrix.rows.size() < count) {
    paste.refuse(matrix.rows.empty() ? matrix.line : matrix.rows.back().line,
                 "the matrix is cut off or wrapped: the row of {} should come next",
                 matrix.devices[matrix.rows.size()]);
  }
  View &view = paste.add_machine_view(matrix.line);
  MachineView &machine = view.machines[0];
  for (const std::string_view label : matrix.devices) machine.devices->push_back(*device_labelled(label));
  machine.links = links.finish(view);
  machine.links_from_driver = true;
  warn_of_renumbering(view);
  return view;
}

}  // namespace accelplan
