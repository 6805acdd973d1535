"""Writes the files of the named data folders as one sorted C++ table (see src/base/embedded.hpp)."""

import sys
from pathlib import Path


def literal(data: bytes) -> str:
    def escape(line: bytes) -> str:
        return "".join(chr(byte) if 32 <= byte < 127 and byte not in b'"\\?' else f"\\{byte:03o}" for byte in line)

    return "\n".join(f'"{escape(line)}"' for line in data.splitlines(keepends=True) or [b""])


def main(output: str, depfile: str, root: str, *names: str) -> None:
    folders = [Path(root, name) for name in names if Path(root, name).is_dir()]
    files = {path.relative_to(root).as_posix(): path for folder in folders for path in folder.iterdir()}
    contents = {name: files[name].read_bytes() for name in sorted(files)}
    rows = "".join(f'{{"{name}", {{{literal(data)}, {len(data)}}}}},\n' for name, data in contents.items())
    Path(output).write_text(
        '#include "base/embedded.hpp"\n'
        "std::span<const accelplan::EmbeddedFile> accelplan::embedded_files() {\n"
        f"static constexpr EmbeddedFile kFiles[] = {{\n{rows}}};\nreturn kFiles;\n}}\n",
        encoding="ascii",
    )
    # The folders are listed too, so that adding a file rebuilds the table.
    inputs = " ".join(str(path).replace(" ", "\\ ") for path in [root, *folders, *files.values()])
    Path(depfile).write_text(f"{output}: {inputs}\n", encoding="utf-8")


if __name__ == "__main__":
    main(*sys.argv[1:])
