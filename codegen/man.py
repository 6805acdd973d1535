"""Writes the man page: man.py TEMPLATE OUTPUT VERSION"""

import sys
from pathlib import Path

from commands import Command, Flag, read_commands

ESCAPES = str.maketrans({"\\": r"\e", "-": r"\-", "'": r"\(aq", "`": r"\(ga", "~": r"\(ti", "^": r"\(ha"})


def roff(text: str) -> str:
    return r"\&" + text.translate(ESCAPES)


def heading(flag: Flag) -> str:
    name = rf"\f{'I' if flag.is_positional else 'B'}{roff(flag.typed)}\fR"
    return name + (rf" \fI{roff(flag.value)}\fR" if flag.value else "")


def section(command: Command, described: dict[Flag, str]) -> list[str]:
    """`described` has the command under which each flag was first described. A later command only points there."""
    lines = [f'.SS "accelplan {command.name} {roff(command.usage)}"', roff(command.summary + ".")]
    lines += [".PP", ".EX", *(roff(example.line) for example in command.examples), ".EE"]
    shared: dict[str, list[str]] = {}
    for flag in command.flags:
        if flag.name == "json":
            continue
        if flag in described:
            shared.setdefault(described[flag], []).append(heading(flag))
        else:
            described[flag] = command.name
            lines += [".TP", heading(flag), roff(flag.description + ".")]
    for name, headings in shared.items():
        lines += [".PP", rf"As for \fB{name}\fR:", ",\n".join(headings) + "."]
    return lines


def main(template: str, page: str, version: str) -> None:
    described: dict[Flag, str] = {}
    commands = "\n".join(line for command in read_commands() for line in section(command, described))
    text = Path(template).read_text(encoding="utf-8")
    text = text.replace("@VERSION@", f"accelplan {version}").replace("@COMMANDS@", commands)
    Path(page).write_text(text, encoding="utf-8")


if __name__ == "__main__":
    main(*sys.argv[1:])
