// `amd-smi topology`: several matrices keyed by bus id, of which one has the links.
#include "base/text.hpp"
#include "topology/read/fields.hpp"
#include "topology/read/formats.hpp"

namespace accelplan {

void read_amd_smi(Paste &paste, std::span<const Matrix> matrices) {
  for (const Matrix &matrix : matrices) {
    if (!parse_bus_id(matrix.devices[0]) || matrix.rows.empty()) continue;
    const auto &cells = matrix.rows[0].cells;
    if (contains(matrix.title, "LINK TYPE") || (cells.size() > 1 && (cells[1] == "XGMI" || cells[1] == "PCIE"))) {
      add_matrix_view(paste, matrix);
    }
  }
}

}  // namespace accelplan
