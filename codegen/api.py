"""The model from which every binding is generated: the C functions, the options and the JSON results."""

import json
import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal

from headers import Enum, Function, Handle, Headers
from schemas import Record, Schemas

ROOT = Path(__file__).resolve().parents[1]
HEADERS, OPTIONS, SCHEMAS = ROOT / "include/accelplan", ROOT / "data/options.json", ROOT / "data/schemas"
# Constructors that read better as a method of their first input: plan.launch(...).
METHODS = {"accelplan_launch_create": ("plan", "launch")}
# C has one handle for all options. Here each set is a type, so that a call is offered only its own.
OPTION_SETS = {
    "Options": "The settings of a plan or a recommendation, which are the command line's flags.",
    "LaunchOptions": "The settings of a launch, which are the command line's flags.",
}


@dataclass(frozen=True)
class Option:
    name: str  # "kv-dtype"
    sets: frozenset[str]  # those of OPTION_SETS that have it
    type: Literal["switch", "integer", "real", "tokens", "size", "text", "choice", "list"]
    enum: str  # of a choice: "KvDtype"
    choices: tuple[str, ...]
    doc: str
    zero_is_a_setting: bool  # 0 is allowed and is not the default, so it cannot stand for "not set"


@dataclass(frozen=True)
class Api:
    handles: dict[str, Handle]  # without "error"
    enums: dict[str, Enum]
    functions: list[Function]  # all of them, plumbing too
    options: list[Option]
    records: dict[str, Record]
    schema_titles: dict[str, str]  # from a function's schema to its record's name
    reasons: list[str]  # the causes of failure that the headers name

    def members(self, owner: str) -> list[Function]:
        """What users call on a handle or an enum, or with "" on neither."""
        return [function for function in self.functions if function.owner == owner and not function.is_plumbing]

    def options_of(self, option_set: str) -> list[Option]:
        return [option for option in self.options if option_set in option.sets]

    def has_draft(self, option_set: str) -> bool:
        """Whether the set also takes a draft that is loaded already."""
        return any(option.name == "draft" for option in self.options_of(option_set))

    def choices_of(self, option_set: str) -> list[Option]:
        """The choices whose type is declared with this set. One that is used twice goes with the first."""
        types = [option.enum for option in self.options]
        choices = [
            option for index, option in enumerate(self.options) if option.choices and types.index(option.enum) == index
        ]
        return [option for option in choices if option_set == next(name for name in OPTION_SETS if name in option.sets)]

    def is_for_one_thread(self, handle: str) -> bool:
        """Whether some call changes the handle, and it has no lock of its own."""
        changes = any(each.is_method and each.inputs[0].is_changed for each in self.members(handle))
        return changes and not self.handles[handle].locks_itself

    def reworded(self, doc: str, name_of: Callable[[Function], str], null: str) -> str:
        """A C comment as another language says it."""
        names = {function.c_name: name_of(function) for function in self.functions}
        doc = re.sub(r"accelplan_\w+", lambda found: names.get(found[0], found[0]), doc)
        doc = doc.replace("ACCELPLAN_ABI_VERSION", "ABI version")
        for enum in self.enums:
            doc = doc.replace(f"ACCELPLAN_{enum.upper()}_", camel(enum) + ".")
        return re.sub(r"\bNULL\b|-1(?= when unknown)", null, doc).replace("`out_", "`").strip()


def option_set_of(scope: str) -> str:
    return "LaunchOptions" if scope == "launch" else "Options"


def offered(function: Function) -> Function:
    """The function as the bindings have it."""
    option_set = option_set_of(function.owner)
    inputs = tuple(replace(v, option_set=option_set) if v.target == "options" else v for v in function.inputs)
    owner, name = METHODS.get(function.c_name, (function.owner, function.name))
    return replace(function, owner=owner, name=name, inputs=inputs)


def camel(name: str) -> str:
    return "".join(word.capitalize() for word in re.split(r"[-_]", name))


def lower_camel(name: str) -> str:
    return name[:1].lower() + camel(name)[1:]


# A count differs from tokens only in its suffixes, and a duration is text with its unit.
TYPES_AS_TEXT: dict[str, Any] = {"count": "tokens", "duration": "text"}


def documented_reasons() -> list[str]:
    """The quoted words of each sentence such as: Fails with reason "a" or "b", and with "c" unless "force" is set."""
    text = " ".join(path.read_text(encoding="utf-8") for path in HEADERS.glob("*.h"))
    sentences = re.findall(r'reason "[^.]*', re.sub(r"\s*\n \*? *", " ", text))
    return sorted({word for each in sentences for word in re.findall(r'(?:reason|with|or|,) "([a-z_]+)"', each)})


def load() -> Api:
    headers, schemas = Headers(HEADERS), Schemas(SCHEMAS)
    options = [
        Option(
            row["name"],
            frozenset(map(option_set_of, row["scopes"])),
            TYPES_AS_TEXT.get(row["type"], row["type"]),
            row.get("enum", ""),
            tuple(row.get("choices", ())),
            f"{row['help']} (default: {row['default']}).",
            row.get("min", 1) <= 0 and row["default"] != "0",
        )
        for row in json.loads(OPTIONS.read_text(encoding="utf-8"))["options"]
    ]
    handles = {name: handle for name, handle in headers.handles.items() if name != "error"}
    functions = [offered(function) for function in headers.functions]
    return Api(handles, headers.enums, functions, options, schemas.records, schemas.titles, documented_reasons())


def write_depfile(depfile: str, output: str) -> None:
    """Tells the build what the model is read from. Folders are listed too, so that a new file counts."""
    inputs = [HEADERS, *HEADERS.iterdir(), OPTIONS, SCHEMAS, *SCHEMAS.iterdir(), *(ROOT / "codegen").glob("*.py")]
    paths = " ".join(str(path).replace(" ", "\\ ") for path in inputs)
    Path(depfile).write_text(f"{output}: {paths}\n", encoding="utf-8")
