"""Writes the HTML page as a C++ string literal, with its styles and scripts inside it: page.py OUTPUT PAGE PART..."""

import sys
from pathlib import Path

from embed import literal


def main(output: str, page: str, *parts: str) -> None:
    text = Path(page).read_bytes()
    for mark, suffix in ((b"/* styles */", ".css"), (b"/* scripts */", ".js")):
        text = text.replace(mark, b"".join(Path(part).read_bytes() for part in parts if part.endswith(suffix)))
    Path(output).write_text(literal(text) + "\n", encoding="ascii")


if __name__ == "__main__":
    main(*sys.argv[1:])
