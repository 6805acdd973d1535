// `nvidia-smi topo -m`, and its likes from npu-smi and mx-smi.
#include <algorithm>
#include <map>

#include "base/text.hpp"
#include "topology/read/fields.hpp"
#include "topology/read/formats.hpp"
#include "topology/read/links.hpp"

namespace accelplan {
namespace {

// `topo -p2p` prints the same frame around other words.
bool shows_links(const Matrix &matrix) {
  constexpr std::string_view kPeerStatuses[] = {"OK", "CNS", "GNS", "TNS", "NS", "DR", "U"};
  const auto &cells = matrix.rows.empty() ? matrix.devices : matrix.rows[0].cells;
  if (cells.empty() || cells[0] != "X") return false;
  return matrix.devices.size() == 1 || cells.size() == 1 ||
         (std::ranges::find(kPeerStatuses, cells[1]) == std::end(kPeerStatuses) && !parse_index(cells[1]));
}

// The columns that follow those of the devices.
struct LaterColumns {
  std::vector<std::string_view> nics;
  size_t affinities = 0;
  std::optional<size_t> numa;  // among the affinities
};

LaterColumns later_columns(const Matrix &matrix) {
  LaterColumns columns;
  const auto &words = matrix.more_headings;
  for (size_t i = 0; i < words.size(); ++i) {
    const bool is_affinity = i + 1 < words.size() && words[i + 1].starts_with("Affinity");
    if (is_affinity && (words[i] == "NUMA" || words[i] == "Node")) columns.numa = columns.affinities;
    if (is_affinity || words[i] == "GPU") ++columns.affinities;  // "GPU NUMA ID"
    if (columns.affinities == 0 && words[i] != "CPU") columns.nics.push_back(words[i]);
  }
  return columns;
}

std::optional<int32_t> numa_of(const LaterColumns &columns, std::span<const std::string_view> values) {
  if (!columns.numa || values.empty()) return std::nullopt;
  if (values.size() >= columns.affinities) return leading_index(values[*columns.numa]);
  // A cell is empty. CPUs come as a range or a list, so a lone number is the node.
  return parse_index(values[0]);
}

// "NIC0: mlx5_0", from the legend below the matrix.
std::map<std::string_view, std::string_view> nic_names(const Paste &paste, size_t first, size_t end) {
  std::map<std::string_view, std::string_view> names;
  for (size_t line = first; line < end; ++line) {
    if (!trim(paste.lines[line]).starts_with("NIC")) continue;
    const auto words = split_words(paste.lines[line]);
    if (words.size() == 2 && words[0].ends_with(':')) names.emplace(words[0].substr(0, words[0].size() - 1), words[1]);
  }
  return names;
}

// A NIC may have lost its column or its row.
void add_nics_of_rows(const Matrix &matrix, MachineView &machine) {
  for (const MatrixRow &row : matrix.other_rows) {
    if (std::ranges::find(machine.nics, row.label, &Nic::name) != machine.nics.end()) continue;
    Nic &nic = machine.nics.emplace_back(Nic{std::string(row.label), std::vector<LinkType>(matrix.devices.size())});
    for (size_t i = 0; i < std::min(nic.links.size(), row.cells.size()); ++i) {
      nic.links[i] = link_named(row.cells[i]).value_or(Link{}).type;
    }
  }
}

void read_later_columns(const Matrix &matrix, MachineView &machine) {
  const size_t count = matrix.devices.size();
  const LaterColumns columns = later_columns(matrix);
  for (const std::string_view nic : columns.nics) {
    machine.nics.push_back({std::string(nic), std::vector<LinkType>(count)});
  }
  for (size_t device = 0; device < count; ++device) {
    auto cells = std::span(matrix.rows[device].cells).subspan(count);
    for (size_t nic = 0; !cells.empty(); ++nic, cells = cells.subspan(1)) {
      const auto link = link_named(cells[0]);
      if (!link || (nic >= columns.nics.size() && link->type == LinkType::unknown)) break;
      if (nic < columns.nics.size()) machine.nics[nic].links[device] = link->type;
    }
    (*machine.devices)[device].numa = numa_of(columns, cells);
  }
}

}  // namespace

void read_topo_matrices(Paste &paste, std::span<const Matrix> matrices) {
  for (size_t i = 0; i < matrices.size(); ++i) {
    const Matrix &matrix = matrices[i];
    if (!shows_links(matrix)) continue;
    MachineView &machine = add_matrix_view(paste, matrix).machines[0];
    read_later_columns(matrix, machine);
    add_nics_of_rows(matrix, machine);
    const size_t end = i + 1 < matrices.size() ? matrices[i + 1].line : paste.lines.size();
    const auto names = nic_names(paste, matrix.line, end);
    for (Nic &nic : machine.nics) {
      if (const auto name = names.find(nic.name); name != names.end()) nic.name = name->second;
    }
  }
}

}  // namespace accelplan
