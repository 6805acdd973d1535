"""Writes the options table as the result that the library lists: known_options.py TABLE OUTPUT"""

import json
import sys
from pathlib import Path

from embed import literal

KEYS = ("name", "type", "scopes", "choices", "min", "max", "default", "help")


def main(table: str, output: str) -> None:
    rows = json.loads(Path(table).read_text(encoding="utf-8"))["options"]
    options = [{key: row.get(key, [] if key == "choices" else None) for key in KEYS} for row in rows]
    text = json.dumps({"schema": "accelplan.options/1", "options": options}, separators=(",", ":"))
    declaration = f"inline constexpr char kKnownOptionsJson[] = {literal(text.encode())};"
    Path(output).write_text(f"#pragma once\nnamespace accelplan {{\n{declaration}\n}}\n", encoding="ascii")


if __name__ == "__main__":
    main(*sys.argv[1:])
