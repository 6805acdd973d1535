"""Gathers the notices of the libraries that are compiled into accelplan: notices.py OUTPUT NAME=FOLDER...

NAME is a dependency's in Meson. FOLDER is where it was found: its prefix, its sources, or the folder that holds those.
"""

import sys
from dataclasses import dataclass
from pathlib import Path

HEADING = "These libraries are compiled into accelplan. Their notices go with every copy of it, and of a program that\n"
HEADING += "links it statically.\n"
RULE = "=" * 100


@dataclass(frozen=True)
class Library:
    title: str
    home: str
    folders: tuple[str, ...]  # patterns for what systems call its package, and what its sources unpack into


LIBRARIES = {
    "nlohmann_json": Library("JSON for Modern C++", "github.com/nlohmann/json", ("nlohmann[-_]json*", "json-devel")),
    "fmt": Library("{fmt}", "github.com/fmtlib/fmt", ("libfmt-dev", "fmt", "fmtlib*", "fmt-[0-9]*")),
    "yaml-0.1": Library("LibYAML", "github.com/yaml/libyaml", ("libyaml-dev", "libyaml", "*yaml-0.[0-9]*")),
    "pugixml": Library("pugixml", "github.com/zeux/pugixml", ("libpugixml-dev", "pugixml*")),
    "CLI11": Library("CLI11", "github.com/CLIUtils/CLI11", ("libcli11-dev", "cli11*", "CLI11*")),
}


def notice_file(library: Library, folder: Path) -> Path | None:
    for name in library.folders:
        places = [*folder.glob(name), *folder.glob(f"share/doc/{name}"), *folder.glob(f"share/licenses/{name}")]
        # A licence at the top of a prefix that many packages share is another's.
        places += [folder] if folder.match(name) or folder.parent.match(name) else []
        for file in (file for place in sorted(places) for file in sorted(place.glob("*"))):
            if file.name.lower().startswith(("license", "licence", "copying", "copyright")) and file.is_file():
                return file
    return None


def section(library: Library, folder: Path) -> bytes:
    file = notice_file(library, folder)
    if file is None:
        # Some systems strip these files, and a build for one's own use needs none.
        print(f"warning: found no licence of {library.title} under {folder}", file=sys.stderr)
    missing = b"NOT FOUND when this was built. Add the licence from that address before you pass this on.\n"
    return f"\n{RULE}\n{library.title}, https://{library.home}\n{RULE}\n\n".encode() + (
        file.read_bytes() if file else missing
    )


def main(output: str, *dependencies: str) -> None:
    folders = dict(dependency.split("=", 1) for dependency in dependencies)
    sections = [section(LIBRARIES[name], Path(folder)) for name, folder in folders.items()]
    Path(output).write_bytes(b"".join([HEADING.encode(), *sections]))


if __name__ == "__main__":
    main(*sys.argv[1:])
