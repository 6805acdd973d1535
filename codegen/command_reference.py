"""Writes the manual's page of commands and flags: command_reference.py OUTPUT"""

import re
import sys
from pathlib import Path

from commands import Command, Flag, read_commands

INTRODUCTION = """\
# Command reference

<!-- Written by scripts/generate from data/commands.json and data/options.json. Edit those, not this page. -->

Every command takes `--json`, and then prints one object, as [the schemas](../../data/schemas) describe. Turn a
switch off with `=false`, as in `--parsers=false`. A count of tokens may be written as `32768`, `32,768` or `32k`. The
options of plans and launches have the same names and values in [the C interface](../c-api.md) and in the bindings.
"""
# What Markdown would take for markup, or shows best as code: flags, placeholders and names with underscores.
CODE = re.compile(r"`[^`]*`|(?<![\w-])--[a-z][\w-]*|[^\s(]*[_${\[][^\s)]*[^\s).,;]")


def cell(text: str) -> str:
    return text.replace("|", r"\|")


def prose(text: str) -> str:
    return cell(CODE.sub(lambda found: f"`{found[0].strip('`')}`", text))


def row(flag: Flag) -> str:
    if len(flag.words) <= 3:
        return f"| `{cell(flag.heading)}` | {prose(flag.description)} |"
    # A long list of choices would widen the first column of the whole table.
    heading = flag.heading.replace("|".join(flag.words), "NAME")
    return f"| `{heading}` | {prose(flag.description)}. One of {', '.join(f'`{word}`' for word in flag.words)} |"


def link(name: str) -> str:
    return f"[`{name}`](#{name})"


def section(command: Command, described: dict[Flag, str]) -> list[str]:
    """`described` has the command under which each flag was first described. A later command only points there."""
    lines = [
        f"## {command.name}",
        "",
        f"`accelplan {command.name} {command.usage}`",
        "",
        prose(command.summary) + ".",
        "",
    ]
    rows = []
    shared: dict[str, list[str]] = {}
    for flag in command.flags:
        if flag in described:
            shared.setdefault(described[flag], []).append(f"`{flag.typed}`")
        elif flag.name != "json":
            described[flag] = command.name
            rows.append(row(flag))
    if rows:
        lines += ["| Argument | Meaning |", "|---|---|", *rows, ""]
    for name, flags in shared.items():
        lines += [f"As for {link(name)}: {', '.join(flags)}.", ""]
    return lines


def main(output: str) -> None:
    commands = read_commands()
    lines = [INTRODUCTION, "| Command | Answers |", "|---|---|"]
    lines += [*(f"| {link(command.name)} | {prose(command.summary)} |" for command in commands), ""]
    described: dict[Flag, str] = {}
    for command in commands:
        lines += section(command, described)
    Path(output).write_text("\n".join(lines), encoding="utf-8")


if __name__ == "__main__":
    main(*sys.argv[1:])
