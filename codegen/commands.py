"""Reads the table of commands, and writes it as C++: commands.py OUTPUT

In data/commands.json, each of a command's flags is one of:
- a row, with the fields of Flag;
- the name of a row of "shared", or else of an option;
- {"like": such a name}, with the fields that differ;
- {"scopes": [...]} for the options that have one of them, less any named in "except".

--help has a command's "examples" and its "common" flags, by default all of them. --help-all lists each flag under the
first of "headings" that names it, else under the first with one of its scopes, else under the last.
"guesses" are what people type for our flags, beside the names that the engines have for them.
"""

import json
import sys
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

DATA = Path(__file__).resolve().parents[1] / "data"
VALUE_NAMES = {"integer": "N", "tokens": "N", "count": "N", "size": "SIZE", "real": "F"}

Row = dict[str, Any]


@dataclass(frozen=True)
class Flag:
    name: str  # "on"; in capitals for a positional argument; "--" for the words after that
    help: str
    value: str = ""  # what help calls its value, by default its words; "" for a switch
    repeatable: bool = False
    required: bool = False
    words: tuple[str, ...] = ()  # values for a shell to offer
    offers: tuple[str, ...] = ()  # more of them: "files", or lists that completion.py knows
    is_option: bool = False

    @property
    def is_positional(self) -> bool:
        return not self.name[0].islower()

    @property
    def typed(self) -> str:
        return self.name if self.is_positional else f"--{self.name}"

    @property
    def heading(self) -> str:
        return f"{self.typed} {self.value}".strip()

    @property
    def description(self) -> str:
        return self.help + " (repeatable)" * self.repeatable


@dataclass(frozen=True)
class Example:
    purpose: str
    line: str


@dataclass(frozen=True)
class Command:
    name: str
    heading: str
    summary: str
    examples: tuple[Example, ...]
    flags: tuple[Flag, ...]
    common: frozenset[str]

    @property
    def usage(self) -> str:
        """What follows the name."""
        shown = {flag: flag.heading if flag.required else f"[{flag.heading}]" for flag in self.flags}
        first = [text for flag, text in shown.items() if flag.name.isupper()]
        return " ".join([*first, "[FLAG...]", *(text for flag, text in shown.items() if flag.name == "--")])


def read_data(path: str | Path) -> Any:
    return json.loads((DATA / path).read_text(encoding="utf-8"))


def row_flag(row: Row) -> Flag:
    fields: Row = {key: tuple(value) if isinstance(value, list) else value for key, value in row.items()}
    flag = Flag(**fields)
    return replace(flag, value=flag.value or "|".join(flag.words))


def option_flag(option: Row) -> Flag:
    default = "" if option["default"] in ("none", "off") else f" (default: {option['default']})"
    return row_flag(
        {
            "name": option["name"],
            "help": option["help"] + default,
            "value": option.get("value", VALUE_NAMES.get(option["type"], "")),
            "repeatable": option["type"] == "list",
            "words": option.get("choices") or option.get("words", []),
            "offers": option.get("offers", []),
            "is_option": True,
        }
    )


def read_commands() -> list[Command]:
    table, options = read_data("commands.json"), read_data("options.json")["options"]
    named = {flag.name: flag for flag in [*map(option_flag, options), *map(row_flag, table["shared"])]}

    def flags(entry: str | Row) -> list[Flag]:
        if isinstance(entry, str):
            return [named[entry]]
        if "scopes" in entry:
            kept = [option for option in options if option["name"] not in entry.get("except", ())]
            return [option_flag(option) for option in kept if set(option["scopes"]) & set(entry["scopes"])]
        if "like" in entry:
            return [row_flag(vars(named[entry["like"]]) | {key: entry[key] for key in entry.keys() - {"like"}})]
        return [row_flag(entry)]

    def command(row: Row) -> Command:
        own = tuple(flag for entry in [*row["flags"], "json"] for flag in flags(entry))
        names = frozenset(flag.name for flag in own)
        common = frozenset([*row["common"], "json"]) if "common" in row else names
        if common - names:
            raise SystemExit(f"{row['name']} has no flag {', '.join(common - names)}")
        examples = tuple(Example(*example) for example in row["examples"].items())
        return Command(row["name"], row["heading"], row["summary"], examples, own, common)

    return [command(row) for row in table["commands"]]


def read_headings() -> dict[str, str]:
    """By a flag's name."""
    rows, found = read_data("commands.json")["headings"], {}
    for option in read_data("options.json")["options"]:
        for row in reversed(rows):
            if set(option["scopes"]) & set(row.get("scopes", ())):
                found[option["name"]] = row["title"]
    return found | {name: row["title"] for row in reversed(rows) for name in row.get("flags", "").split()}


def read_guesses() -> list[tuple[str, str]]:
    """Each name that is typed, with one that it may mean."""
    own = [(typed, meant) for meant, names in read_data("commands.json")["guesses"].items() for typed in names.split()]
    engines = {
        (name.lstrip("-"), row["option"])
        for path in DATA.glob("engines/*.json")
        for profile in read_data(path)["profiles"]
        for flag, row in profile.get("flags", {}).items()
        if row.get("bearing") == "sets_option" and row.get("option", "model-path") != "model-path"
        for name in [flag, *row.get("also", "").split()]
    }
    return own + sorted((typed, meant) for typed, meant in engines if typed not in {meant, *dict(own)})


def main(output: str) -> None:
    def literals(*values: str | bool) -> str:
        return ", ".join(map(json.dumps, values))

    def array(kind: str, name: str, items: list[str]) -> str:
        return "\n".join([f"constexpr {kind} {name}[] = {{", *(f"{{{item}}}," for item in items), "};"])

    titles, headings = [row["title"] for row in read_data("commands.json")["headings"]], read_headings()

    def flag_fields(command: Command, flag: Flag) -> str:
        texts = flag.name, flag.value, flag.description, " ".join(flag.words), headings.get(flag.name, titles[-1])
        return literals(*texts, flag.is_positional, flag.required, flag.is_option, flag.name in command.common)

    lines, rows = [], []
    for command in read_commands():
        name, start = command.name, f"k{command.name.capitalize()}"
        lines += [
            f"int run_{name}(const Arguments &arguments);",
            array("Example", f"{start}Examples", [literals(each.purpose, each.line) for each in command.examples]),
            array("Flag", f"{start}Flags", [flag_fields(command, flag) for flag in command.flags]),
        ]
        texts = literals(name, command.heading, command.summary, command.usage)
        rows.append(f"{texts}, {start}Examples, {start}Flags, run_{name}")
    lines += [
        array("Command", "kCommands", rows),
        array("Guess", "kGuesses", [literals(*guess) for guess in read_guesses()]),
        array("std::string_view", "kFlagHeadings", [literals(title) for title in titles]),
    ]
    Path(output).write_text("\n".join([*lines, ""]), encoding="utf-8")


if __name__ == "__main__":
    main(*sys.argv[1:])
