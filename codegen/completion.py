"""Writes the shells' completions: completion.py PROGRAM BASH_OUTPUT ZSH_OUTPUT FISH_OUTPUT"""

import json
import re
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from shlex import quote
from typing import Any

from commands import DATA, Command, Flag, read_commands


@dataclass(frozen=True)
class Offer:
    """What a value may be."""

    words: str = ""
    files: bool = False


def result(program: str, command: str) -> Any:
    return json.loads(subprocess.check_output([program, command, "--json"]))


class Values:
    def __init__(self, program: str) -> None:
        catalog = result(program, "catalog")
        # What a flag's "offers" may name, besides "files".
        self.lists = {
            "instances": [instance["id"] for instance in catalog["instances"]],
            "accelerators": [card["id"] for card in catalog["accelerators"]],
            "providers": sorted({instance["provider"] for instance in catalog["instances"]}),
            "presets": [preset["name"] for preset in result(program, "presets")["presets"]],
            "engines": sorted(path.stem for kind in ("engines", "frameworks") for path in (DATA / kind).glob("*.json")),
        }

    def of(self, flag: Flag) -> Offer:
        listed = [word for name in flag.offers if name != "files" for word in self.lists[name]]
        return Offer(" ".join([*flag.words, *listed]), "files" in flag.offers)

    def of_first_argument(self, command: Command) -> Offer:
        return next((self.of(flag) for flag in command.flags if flag.is_positional), Offer())


def named_flags(command: Command) -> list[Flag]:
    helps = [Flag("help", "Show examples and the usual flags"), Flag("help-all", "Show every flag")]
    return [*(flag for flag in command.flags if not flag.is_positional), *helps]


BASH = """\
_accelplan() {
  local word=${COMP_WORDS[COMP_CWORD]} before=${COMP_WORDS[COMP_CWORD - 1]} words= files=
  # Bash makes a word of the = in --flag=value.
  if [[ $word == = ]]; then word=; elif [[ $before == = ]]; then before=${COMP_WORDS[COMP_CWORD - 2]}; fi
  case $COMP_CWORD:${COMP_WORDS[1]}:$before:$word in
@CASES@
  esac
  mapfile -t COMPREPLY < <(compgen -W "$words" -- "$word"; [[ -z $files ]] || compgen -f -- "$word")
  [[ -z $files ]] || compopt -o filenames
}
complete -F _accelplan accelplan
"""


def bash(commands: list[Command], values: Values) -> str:
    # Those that offer the same share a case. Flags' values come first, then flags, then arguments.
    tiers: list[dict[Offer, list[str]]] = [{}, {}, {}]
    tiers[0][Offer(" ".join([*(command.name for command in commands), "--help", "--version"]))] = ["1:*"]
    for command in commands:
        for flag in named_flags(command):
            if flag.value:
                tiers[0].setdefault(values.of(flag), []).append(f"*:{command.name}:{flag.typed}:*")
        tiers[1][Offer(" ".join(flag.typed for flag in named_flags(command)))] = [f"*:{command.name}:*:-*"]
        tiers[2].setdefault(values.of_first_argument(command), []).append(f"*:{command.name}:*")
    cases = [
        f"    {' | '.join(patterns)}) words={quote(offer.words)} files={'yes' * offer.files} ;;"
        for tier in tiers
        for offer, patterns in tier.items()
    ]
    return BASH.replace("@CASES@", "\n".join(cases))


def zsh_argument(flag: Flag, offer: Offer) -> str:
    def escaped(text: str) -> str:
        return re.sub(r"([\\\[\]:$`])", r"\\\1", text)

    action = "_files" if offer.files else " "
    if offer.words:
        action = f"{{compadd {offer.words}{'; _files' * offer.files}}}"
    if flag.is_positional:
        return f":{escaped(flag.typed)}:{action}"
    if not flag.value:
        return f"{flag.typed}[{escaped(flag.description)}]"
    return f"*{flag.typed}=[{escaped(flag.description)}]:{escaped(flag.value)}:{action}"


def zsh(commands: list[Command], values: Values) -> str:
    lines = ["#compdef accelplan", "if ((CURRENT == 2)); then", "  local -a names=("]
    lines += [f"    {quote(f'{command.name}:{command.summary}')}" for command in commands]
    lines += ["  )", "  _describe command names", "  return", "fi", "shift words", "((CURRENT--))", "case $words[1] in"]
    for command in commands:
        # An argument with nothing to offer would keep zsh from completing a flag in its place.
        positional = [flag for flag in command.flags if flag.is_positional and values.of(flag) != Offer()]
        flags = [*positional, *named_flags(command)]
        arguments = [quote(zsh_argument(flag, values.of(flag))) for flag in flags]
        lines.append(" \\\n    ".join([f"  {command.name}) _arguments -S", *arguments]) + " ;;")
    return "\n".join([*lines, "esac", ""])


def fish(commands: list[Command], values: Values) -> str:
    def line(condition: str, offer: Offer, *more: str) -> str:
        words = ["-a", quote(offer.words)] if offer.words else []
        return " ".join(["complete -c accelplan -n", quote(condition), "-F" if offer.files else "-f", *words, *more])

    lines = []
    for command in commands:
        lines.append(line("__fish_use_subcommand", Offer(command.name), "-d", quote(command.summary)))
        condition = f"contains -- {command.name} (commandline -opc)[2]"
        lines.append(line(condition, values.of_first_argument(command)))
        for flag in named_flags(command):
            offer = values.of(flag) if flag.value else Offer()
            lines.append(
                line(condition, offer, "-rl" if flag.value else "-l", flag.name, "-d", quote(flag.description))
            )
    return "\n".join([*lines, ""])


def main(program: str, *outputs: str) -> None:
    commands, values = read_commands(), Values(program)
    for write, output in zip((bash, zsh, fish), outputs, strict=True):
        Path(output).write_text(write(commands, values), encoding="utf-8")


if __name__ == "__main__":
    main(*sys.argv[1:])
