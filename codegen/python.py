"""Writes the Python package's generated modules: python.py FOLDER/_api.py DEPFILE."""

import keyword
import sys
import textwrap
from pathlib import Path

import api
import facade
from api import camel
from headers import Function, Value
from schemas import Shape

MODEL = api.load()

# The methods that _methods.py writes by hand. Where no function is named, Mesh.__eq__ is mesh_eq.
SHOWN = ["__str__=as_text", "_repr_html_=as_html", "_summary"]
HAND_WRITTEN = {
    "check": SHOWN,
    "mesh": ["tolist", "__array__", "__contains__", "__eq__", "__hash__", "_summary"],
    "model": ["__reduce__", "_summary"],
    "plan": SHOWN,
    "recommendation": ["__getitem__", "__iter__", "__len__=count", *SHOWN],
    "suggestion": ["__getitem__", "__iter__", "__len__=count", *SHOWN],
    "topology": ["_summary"],
}
OUTPUT_TYPES = {"bool": "bool", "int32": "int", "int64": "int", "double": "float", "ints": "list[int]"}
INPUT_TYPES = OUTPUT_TYPES | {
    "path": "str | os.PathLike[str]",
    "bytes": "bytes | str",
    "ints": "Collection[int]",
    "texts": "Collection[str]",
}
JSON_TYPES = {"string": "str", "integer": "int", "number": "float", "boolean": "bool"}
OPTION_TYPES = {
    "switch": "bool",
    "integer": "int",
    "real": "float",
    "tokens": "int | str",
    "size": "float | str",
    "text": "str | int | Collection[str] | Collection[int]",
    "list": "str | Collection[str] | Mapping[str, str | int | Collection[str] | Collection[int] | None]",
}
NUMBERS = ("int32", "int64", "double")

API_HEAD = """# mypy: warn-return-any=False
from __future__ import annotations

import os
from collections.abc import Collection
from typing import TYPE_CHECKING, Any, NamedTuple

from . import _enums, _methods, _origin, _raw
from ._handle import Handle, LockedHandle, decoded, filled, known
from ._options import native_options

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from . import records
    from ._option_types import LaunchOptions, Options
"""


def identifier(name: str) -> str:
    return name.replace("-", "_") + "_" * keyword.iskeyword(name)


def indented(lines: list[str]) -> list[str]:
    return [f"    {line}".rstrip() for line in lines]


def docstring(*paragraphs: str) -> list[str]:
    def name_of(function: Function) -> str:
        return f"{camel(function.owner)}.{function.name}".lstrip(".")

    text = MODEL.reworded("\n\n".join(filter(None, paragraphs)), name_of, "None").replace("\\", "\\\\")
    text = "\n\n".join(textwrap.fill(paragraph, 100) for paragraph in text.split("\n\n"))
    return f'"""{text} """'.replace('. """', '."""').splitlines() if text else []


def type_of(value: Value, types: dict[str, str]) -> str:
    name = ("_enums." if value.kind == "enum" else "") + camel(value.target) or types.get(value.kind, "str")
    return name + " | None" * value.nullable


def signature(function: Function) -> list[str]:
    required, optional, options = [], [], []
    for value in facade.arguments(function):
        parameter = f"{identifier(value.name)}: {type_of(value, INPUT_TYPES)}"
        if value.target == "options":
            options.append(f"**options: Unpack[{value.option_set}]")
        elif facade.has_default(function, value):
            optional.append(f"{parameter} = {'None' if value.nullable else 'False' if value.kind == 'bool' else '()'}")
        else:
            required.append(parameter)
    # Optional ones go by keyword where their places would differ from C's, or be hard to tell apart.
    lone_and_last = len(optional) == 1 and facade.has_default(function, function.inputs[-1])
    return [*required, *(["*"] if optional and not lone_and_last else []), *optional, *options]


def passed(value: Value) -> str:
    name = identifier(value.name)
    if value.target == "options":
        return "native_options(options)"
    return f"-1 if {name} is None else {name}" if value.nullable and value.kind in NUMBERS else name


def raw_call(function: Function) -> str:
    inputs = ["self"] * function.is_method + [passed(value) for value in facade.arguments(function)]
    if any(value.kind == "ints" for value in function.outputs):
        return f"filled({', '.join([f'_raw.{function.c_name}', *inputs])})"
    return f"_raw.{function.c_name}({', '.join(inputs)})"


def received(value: Value, raw: str) -> str:
    if value.kind == "handle":
        return f"{camel(value.target)}._adopt({raw})"
    if value.kind == "enum":
        return f"_enums.{camel(value.target)}({raw})"
    return f"known({raw})" if value.nullable and value.kind in NUMBERS else raw


def remembered(function: Function) -> str:
    """The calls that have gone into a model after this one, for pickle to make again."""
    inputs = [f'"{function.name}"', *(f"{identifier(v.name)}={identifier(v.name)}" for v in facade.arguments(function))]
    return "self._calls + " * function.is_method + f"_origin.call({', '.join(inputs)})"


def result(function: Function) -> tuple[str, list[str]]:
    """The type that it returns, and its body."""
    call, outputs = raw_call(function), function.outputs
    if function.name == "create":
        return "None", [f"self._handle = {call}"]
    if function.owner in ("model", "model_builder") and [value.target for value in outputs] == ["model"]:
        return "Model", [f"return Model._adopt({call}, {remembered(function)})"]
    if function.owner == "model_builder" and not outputs:
        return "ModelBuilder", [call, f"self._calls = {remembered(function)}", "return self"]
    if not outputs:
        return (camel(function.owner), [call, "return self"]) if facade.is_builder(function.owner) else ("None", [call])
    if len(outputs) == 1:
        return type_of(outputs[0], OUTPUT_TYPES), [f"return {received(outputs[0], call)}"]
    name = facade.answer_name(function)
    values = ", ".join(received(value, f"outputs[{index}]") for index, value in enumerate(outputs))
    return name, [f"outputs = {call}", f"return {name}({values})"]


def is_property(function: Function) -> bool:
    plain = len(function.outputs) == 1 and function.outputs[0].kind not in ("handle", "owned_text")
    alone = function.is_method and len(function.inputs) == 1
    return plain and alone and facade.is_immutable(MODEL, function.owner)


def definition(function: Function, name: str, returns: str, body: list[str]) -> list[str]:
    has_self = function.is_method or name == "__init__"
    decorators = (
        ["@property"] if is_property(function) else ["@staticmethod"] if function.owner and not has_self else []
    )
    if facade.needs_lock(MODEL, function):
        body = ["with self._lock:", *indented(body)]
    doc = docstring(function.doc, *(f"{v.name}: {v.doc}" for v in function.inputs if v.doc and v.target != "options"))
    head = f"def {name}({', '.join(['self'] * has_self + signature(function))}) -> {returns}:"
    return ["", *decorators, head, *indented(doc + body)]


def answer_class(name: str, function: Function) -> list[str]:
    fields = [line for v in function.outputs for line in (f"{v.name}: {type_of(v, OUTPUT_TYPES)}", *docstring(v.doc))]
    if facade.is_plain_data(function):
        fields += ["", "def to_dict(self) -> dict[str, Any]:", "    return self._asdict()"]
    if name == "Placement":
        fields += [
            "",
            "def __bool__(self) -> bool:",
            *indented(['"""Whether it was placed."""', "return bool(self.ids)"]),
        ]
    return ["", f"class {name}(NamedTuple):", *indented(docstring(facade.answer_doc(function)) + fields)]


def member(function: Function) -> list[str]:
    name = "__init__" if function.name == "create" else identifier(facade.member_name(MODEL, function))
    lines = definition(function, name, *result(function))
    if function.schema:
        title = MODEL.schema_titles[function.schema]
        record = f'decoded("{title}", {raw_call(function)})'
        body = [f"return {record}"]
        if facade.keeps_record(MODEL, function):
            body = [f"record = self._record = self._record or {record}", "return record"]
        lines += definition(function, facade.record_method_name(function), f"records.{title}", body)
    return lines


def json_type(shape: Shape, module: str = "") -> str:
    name = JSON_TYPES.get(shape.kind, module + shape.record)
    if shape.item:
        name = ("list[{}]" if shape.kind == "array" else "dict[str, {}]").format(json_type(shape.item, module))
    return name + " | None" * shape.nullable


def handle_class(owner: str) -> list[str]:
    body = docstring(MODEL.handles[owner].doc) + [line for each in MODEL.members(owner) for line in member(each)]
    for field in facade.record_fields(MODEL, owner):
        name = identifier(field.name)
        body += ["", "@property", f"def {name}(self) -> {json_type(field.shape, 'records.')}:"]
        body += indented([*docstring(field.doc), f"return self.describe().{name}"])
    body.append("")
    shared = ["__bool__=fits"] * any(each.name == "fits" for each in MODEL.members(owner))
    shared += ["to_dict=to_dict"] * facade.has_json(MODEL, owner)
    for method in HAND_WRITTEN.get(owner, []) + shared:
        name, _, function = method.partition("=")
        body.append(f"{name} = _methods.{function or owner + '_' + name.strip('_')}")
    return [
        "",
        f"class {camel(owner)}({'LockedHandle' if MODEL.is_for_one_thread(owner) else 'Handle'}):",
        *indented(body),
    ]


def api_module() -> list[str]:
    owners = [owner for owner in MODEL.handles if owner != "options"]
    functions = MODEL.members("")
    answers = facade.answers(MODEL)
    names = [*map(camel, owners), *answers, *(f.name for f in functions)]
    names += [facade.record_method_name(f) for f in functions if f.schema]
    classes = [line for name, function in answers.items() for line in answer_class(name, function)]
    classes += [line for owner in owners for line in handle_class(owner)]
    return [API_HEAD, f"__all__ = {names}", *classes, *(line for each in functions for line in member(each))]


def enums_module() -> list[str]:
    lines = ["# mypy: warn-return-any=False", "from __future__ import annotations", "", "import enum", ""]
    lines += ["from . import _raw", "", f"__all__ = {[camel(name) for name in MODEL.enums]}"]
    for name, each in MODEL.enums.items():
        body = [*docstring(each.doc), "", *(f"{key} = {number}" for key, number in each.values.items())]
        body += [line.replace("_enums.", "") for function in MODEL.members(name) for line in member(function)]
        lines += ["", f"class {camel(name)}(enum.IntEnum):", *indented(body)]
    return lines


def options_module() -> list[str]:
    flags = {identifier(option.name): (option.name, option.type) for option in MODEL.options}
    lines = ["from __future__ import annotations", "", "from collections.abc import Collection, Mapping"]
    lines += ["from typing import TYPE_CHECKING, Literal, TypedDict", "", "if TYPE_CHECKING:"]
    lines += ["    from ._api import Model", ""]
    lines.append(f"FLAGS = {flags}")
    for name, doc in api.OPTION_SETS.items():
        body = docstring(doc + " They are keyword arguments, and None is the default.")
        for option in MODEL.options_of(name):
            kind = f"Literal{list(option.choices)}" if option.choices else OPTION_TYPES[option.type]
            kind += " | Model" * (option.name == "draft")
            body += [f"{identifier(option.name)}: {kind} | None", *docstring(option.doc)]
        lines += ["", f"class {name}(TypedDict, total=False):", *indented(body)]
    return lines


def records_module() -> list[str]:
    lines = ['"""The results that describe() gives."""', "", "from __future__ import annotations", ""]
    lines += ["from dataclasses import dataclass", "", "from ._record import Record as _Record"]
    for record in MODEL.records.values():
        body = docstring(record.doc)
        for field in record.fields:
            # A key that the JSON leaves out is not set, so that to_dict() leaves it out too.
            default = " = None" * field.shape.nullable
            body += [f"{identifier(field.name)}: {json_type(field.shape)}{default}", *docstring(field.doc)]
        # Later releases add fields, which would break a call of a constructor, or a pattern by position.
        lines += ["", "@dataclass(frozen=True, init=False, kw_only=True, match_args=False)"]
        lines += [f"class {record.name}(_Record):", *indented(body)]
    return lines


def main(output: str, depfile: str) -> None:
    modules = {"_api": api_module, "_enums": enums_module, "_option_types": options_module, "records": records_module}
    for name, lines in modules.items():
        text = "\n".join(["# Generated by codegen/python.py.", *lines(), ""])
        Path(output).with_name(f"{name}.py").write_text(text, encoding="utf-8")
    api.write_depfile(depfile, output)


if __name__ == "__main__":
    main(*sys.argv[1:])
