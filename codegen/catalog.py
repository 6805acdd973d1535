"""Writes the tables of data/catalog as C++ arrays, so that loading them parses nothing (see built_in.cpp).

Each distinct cell is stored once, and a table is its cells' numbers, row by row. The arrays hold no pointers, which
the loader would have to relocate at every start.
"""

import csv
import json
import re
import sys
from pathlib import Path


def read_rows(path: Path) -> list[list[str]]:
    with path.open(encoding="ascii", newline="") as file:
        header, *rows = csv.reader(file)
    for line, row in enumerate(rows, 2):
        if len(row) != len(header):
            sys.exit(f"{path}:{line}: {len(row)} cells under {len(header)} headings")
    return rows


def main(output: str, *paths: str) -> None:
    tables = {Path(path).stem: read_rows(Path(path)) for path in paths}
    # The accelerators' ids come first, so that such a cell's number is also the accelerator's index.
    ids = [row[0] for row in tables["accelerators"]]
    cells = dict.fromkeys([*ids, *(cell for rows in tables.values() for row in rows for cell in row)])
    numbers = {cell: number for number, cell in enumerate(cells)}

    lines = ["constexpr char kCellText[] =", *(json.dumps(cell) + r' "\0"' for cell in cells), ";"]
    lines.append("constexpr Cell kCells[] = {")
    offset = 0
    for cell in cells:
        value = float(cell) if re.fullmatch(r"\d+(\.\d+)?", cell) else -1
        lines.append(f"{{{offset}, {len(cell)}, {value}}},")
        offset += len(cell) + 1
    lines.append("};")
    for name, rows in tables.items():
        lines.append(f"constexpr uint16_t k{name.title()}Table[][{len(rows[0])}] = {{")
        lines += ["{" + ",".join(str(numbers[cell]) for cell in row) + "}," for row in rows]
        lines.append("};")
    Path(output).write_text("\n".join(lines) + "\n", encoding="ascii")


if __name__ == "__main__":
    main(*sys.argv[1:])
