"""What the cross build's Mach-O files export and load."""

import re
import struct

import pytest

ARM64, SYMBOL_TABLE, LOAD_DYLIB = 0x0100000C, 0x2, 0xC
DEFINED_AND_EXTERNAL = 0x0F


class MachO:
    def __init__(self, path):
        self.data = path.read_bytes()
        magic, self.cpu, _, _, count = struct.unpack_from("<5I", self.data)
        assert magic == 0xFEEDFACF
        self.commands, at = [], 32
        for _ in range(count):
            kind, size = struct.unpack_from("<2I", self.data, at)
            self.commands.append((kind, at))
            at += size

    def text(self, at):
        return self.data[at : self.data.index(0, at)].decode()

    def libraries(self):
        places = [at for kind, at in self.commands if kind == LOAD_DYLIB]
        return {self.text(at + struct.unpack_from("<I", self.data, at + 8)[0]) for at in places}

    def exports(self):
        (at,) = [at for kind, at in self.commands if kind == SYMBOL_TABLE]
        first, count, texts = struct.unpack_from("<3I", self.data, at + 8)
        symbols = (struct.unpack_from("<IB", self.data, first + 16 * index) for index in range(count))
        return {self.text(texts + name) for name, kind in symbols if kind == DEFINED_AND_EXTERNAL}


@pytest.fixture
def built(root):
    return lambda path: MachO(root / "build/macos" / path)


def test_the_library_has_every_function_and_needs_only_the_system(root, built):
    library = built("capi/libaccelplan.1.dylib")
    headers = "".join(path.read_text() for path in (root / "include/accelplan").glob("*.h"))
    declared = {f"_{name}" for name in re.findall(r"(?m)^ACCELPLAN_API[^;(]*\b(accelplan_\w+)\(", headers)}
    assert {name for name in library.exports() if "accelplan" in name} == declared
    assert (library.cpu, library.libraries()) == (ARM64, {"/usr/lib/libSystem.B.dylib"})


def test_the_command_loads_the_library(built):
    command = built("cli/accelplan")
    assert (command.cpu, "@rpath/libaccelplan.1.dylib" in command.libraries()) == (ARM64, True)
