#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "topology/read/paste.hpp"

// The square tables in which tools print something for each pair of devices. They are read by words, never by
// position, since pasting ruins their tabs.
namespace accelplan {

struct MatrixRow {
  size_t line = 0;
  std::string_view label;
  std::vector<std::string_view> cells;
};

struct Matrix {
  size_t line = 0;                        // of its headings
  std::string_view title;                 // the line above them
  std::vector<std::string_view> devices;  // "GPU0", "NPU4", "Phy-ID1" or a bus id
  std::vector<std::string_view> more_headings;
  std::vector<MatrixRow> rows;        // of the devices, unless the matrix is cut off
  std::vector<MatrixRow> other_rows;  // those that follow and also hold links: NICs
};

std::vector<Matrix> find_matrices(const Paste &paste);

// A view with the matrix's devices and the links in its cells. Refuses a matrix that is cut off or out of line.
View &add_matrix_view(Paste &paste, const Matrix &matrix);

}  // namespace accelplan
