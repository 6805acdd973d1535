"""The commands and their flags, as the built program's help gives them, so that they are listed in one place."""

import json
import re
import subprocess
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Flag:
    name: str  # "--on"; or for a positional argument, "MODEL" or "--"
    value: str  # "HARDWARE"; "" for a switch
    help: str

    @property
    def is_positional(self) -> bool:
        return re.match(r"--\w", self.name) is None


@dataclass(frozen=True)
class Command:
    name: str
    summary: str
    usage: str  # what follows the name
    flags: tuple[Flag, ...]


def output(*command: str) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, encoding="utf-8").stdout


def result(program: str, command: str) -> Any:
    return json.loads(output(program, command, "--json"))


def entries(text: str) -> list[str]:
    """The items of help's indented list, each with the lines that continue it."""
    return re.findall(r"(?m)^  (\S.*(?:\n {3,}.*)*)", text)


def read_flag(entry: str) -> Flag:
    lead, *description = re.split(r"\s{2,}", entry)
    name, _, value = lead.partition(" ")
    return Flag(name, value, " ".join(description))


def read_commands(program: str) -> list[Command]:
    commands = []
    for entry in entries(output(program, "--help")):
        name, *summary = entry.split()
        text = output(program, name, "--help")
        (usage,) = re.findall(rf"(?m)^Usage: accelplan {name} (.*)", text)
        commands.append(Command(name, " ".join(summary), usage, tuple(map(read_flag, entries(text)))))
    return commands
