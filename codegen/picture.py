"""Draws what the README's first command prints on a terminal: picture.py PROGRAM OUTPUT"""

import os
import re
import shlex
import subprocess
import sys
from collections.abc import Iterator
from contextlib import suppress
from html import escape
from pathlib import Path

README = Path(__file__).resolve().parents[1] / "README.md"
COLUMNS, CELL_WIDTH, LINE_HEIGHT, MARGIN = 80, 9, 20, 16
BACKGROUND, FOREGROUND = "#161b22", "#e6edf3"
BOLD, REVERSE = 1, 7
# By ANSI code; 2 is dim.
COLOURS = {2: "#9198a1", 31: "#ff7b72", 32: "#3fb950", 33: "#d29922", 34: "#58a6ff", 35: "#bc8cff", 36: "#39c5cf"}


def terminal_output(command: list[str]) -> str:
    screen, terminal = os.openpty()
    process = subprocess.Popen(command, stdout=terminal, stderr=terminal, env={"TERM": "xterm"})
    os.close(terminal)
    output = b""
    with suppress(OSError):  # which is how a closed terminal ends
        while block := os.read(screen, 4096):
            output += block
    if process.wait() != 0:
        raise SystemExit(output.decode())
    return output.decode()


def shapes(line: str, top: int) -> Iterator[str]:
    """Each word is pinned to its columns, and bars are rectangles, so that any monospaced font lines up."""
    column, colour, weight, is_reversed = 0, FOREGROUND, "", False
    for code, text in re.findall(r"\x1b\[(\d+)m|(█+|░+| +|[^\x1b█░ ]+)", line):
        left, width = MARGIN + column * CELL_WIDTH, len(text) * CELL_WIDTH
        column += len(text)
        box = f'<rect x="{left}" y="{top + 2}" width="{width}" height="{LINE_HEIGHT - 4}" fill="{colour}"'
        if code == "0":
            colour, weight, is_reversed = FOREGROUND, "", False
        elif code == str(BOLD):
            weight = ' font-weight="bold"'
        elif code == str(REVERSE):
            is_reversed = True
        elif code:
            colour = COLOURS[int(code)]
        elif text[0] in "█░":
            yield box + ' opacity="0.3"' * (text[0] == "░") + "/>"
        elif text.strip():
            yield f"{box}/>" * is_reversed
            ink = BACKGROUND if is_reversed else colour
            yield f'<text x="{left}" y="{top + 15}" textLength="{width}" fill="{ink}"{weight}>{escape(text)}</text>'


def main(program: str, output: str) -> None:
    typed = re.findall(r"(?m)^scripts/run .*", README.read_text(encoding="utf-8"))[0]
    lines = terminal_output([program, *shlex.split(typed)[1:]]).splitlines()
    width, height = COLUMNS * CELL_WIDTH + 2 * MARGIN, len(lines) * LINE_HEIGHT + 2 * MARGIN
    svg = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" viewBox="0 0 {width} {height}"',
        ' font-family="DejaVu Sans Mono, Menlo, Consolas, monospace" font-size="15">',
        f'<rect width="{width}" height="{height}" rx="6" fill="{BACKGROUND}"/>',
        *("".join(shapes(line, MARGIN + row * LINE_HEIGHT)) for row, line in enumerate(lines)),
        "</svg>",
    ]
    Path(output).write_text("\n".join(svg) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main(*sys.argv[1:])
