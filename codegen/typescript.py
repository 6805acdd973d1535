"""Writes what the npm package generates.

typescript.py exports FILE DEPFILE    the symbols that the WebAssembly module keeps
typescript.py sources FOLDER          its classes, options and records
"""

import json
import re
import sys
import textwrap
from dataclasses import replace
from pathlib import Path

import api
import facade
from api import camel, lower_camel
from headers import Function, Value
from schemas import Shape

# WebAssembly sees no driver, and its own memory is not the machine's.
OF_THIS_MACHINE = re.compile(r"accelplan_topology_(from|builder_add)_local")
WHOLE = api.load()
MODEL = replace(WHOLE, functions=[each for each in WHOLE.functions if not OF_THIS_MACHINE.match(each.c_name)])

INPUT_TYPES = {
    "bool": "boolean",
    "int32": "number",
    "int64": "number | bigint",
    "double": "number",
    "bytes": "Uint8Array | ArrayBuffer | string",
    "ints": "Iterable<number | bigint>",
    "texts": "readonly string[]",
}
OUTPUT_TYPES = {"bool": "boolean", "int32": "number", "int64": "number", "double": "number", "ints": "number[]"}
EXACT_TYPES = OUTPUT_TYPES | {"int64": "bigint", "ints": "bigint[]"}
JSON_TYPES = {"string": "string", "integer": "number", "number": "number", "boolean": "boolean"}
OPTION_TYPES = {
    "switch": "boolean",
    "integer": "number",
    "real": "number",
    "tokens": "number | string",
    "size": "number | string",
    "text": "string | number | readonly (string | number)[]",
    "list": "string | readonly string[] | Readonly<Record<string, string | number>>",
}
NUMBERS = ("int32", "int64", "double")
RESERVED = {"arguments", "default", "function", "given", "c"}

API_HEAD = """import {call} from "../call.js";
import {adopt, Handle, Owned} from "../handle.js";
import {nativeOptions} from "../options.js";
import type {LaunchOptions, Options} from "./options.js";
import type * as records from "./records.js";"""


def indented(lines: list[str]) -> list[str]:
    return [f"  {line}".rstrip() for line in lines]


def block(head: str, body: list[str], end: str = "}") -> list[str]:
    return [head + " {", *indented(body), end]


def comment(*paragraphs: str) -> list[str]:
    def name_of(function: Function) -> str:
        return f"{camel(function.owner)}.{lower_camel(function.name)}".lstrip(".")

    text = MODEL.reworded("\n\n".join(filter(None, paragraphs)), name_of, "null").replace("*/", "*\\/")
    lines = "\n\n".join(textwrap.fill(paragraph, 110) for paragraph in text.split("\n\n")).splitlines()
    if len(lines) < 2:
        return [f"/** {line} */" for line in lines]
    return ["/**", *(f" * {line}".rstrip() for line in lines), " */"]


def type_of(value: Value, types: dict[str, str]) -> str:
    return (camel(value.target) or types.get(value.kind, "string")) + " | null" * value.nullable


def is_exact(function: Function) -> bool:
    """A tensor's sizes may pass 2^53, and so are bigint."""
    return function.name.startswith("tensor_")


def output_type(function: Function, value: Value) -> str:
    return type_of(value, EXACT_TYPES if is_exact(function) else OUTPUT_TYPES)


def by_name(function: Function) -> list[Value]:
    """The inputs that travel in a last argument, `given`. A lone optional one that comes last needs no name."""
    optional = [value for value in facade.arguments(function) if facade.has_default(function, value)]
    is_lone = optional == list(function.inputs[-1:]) and optional and not optional[0].option_set
    return [] if is_lone else optional


def parameter_name(value: Value) -> str:
    return lower_camel(value.name) + "_" * (value.name in RESERVED)


def signature(function: Function) -> str:
    named = by_name(function)
    inputs = function.inputs[function.is_method and function.owner in MODEL.handles :]
    parameters = [
        f"{parameter_name(value)}{'?' * facade.has_default(function, value)}: {type_of(value, INPUT_TYPES)}"
        for value in inputs
        if value not in named
    ]
    fields = [f"{lower_camel(value.name)}?: {type_of(value, INPUT_TYPES)}" for value in named if not value.option_set]
    parts = [f"{{{'; '.join(fields)}}}"] * bool(fields) + [value.option_set for value in named if value.option_set]
    return ", ".join(parameters + [f"given: {' & '.join(parts)} = {{}}"] * bool(parts))


def passed(function: Function, value: Value) -> str:
    """The C arguments of one input."""
    named = by_name(function)
    if value.option_set:
        return f"nativeOptions(c, given, {json.dumps([lower_camel(each.name) for each in named if each != value])})"
    name = f"given.{lower_camel(value.name)}" if value in named else parameter_name(value)
    if value.kind == "handle":
        name = "this" if function.is_method and value is function.inputs[0] else name
        converted = f"c.handle({name}, {camel(value.target)})"
    else:
        method = {"path": "text", "enum": "int32"}.get(value.kind, value.kind)
        if facade.has_default(function, value) and not value.nullable:
            name += " ?? false" if value.kind == "bool" else " ?? []"
        converted = f"{'...' * (len(value.c_parameters) > 1)}c.{method}({name})"
    none = "-1n" if value.kind == "int64" else "-1" if value.kind in NUMBERS else "0"
    return f"{name} == null ? {none} : {converted}" if value.nullable else converted


def owned(value: Value, raw: str) -> str:
    return f"new Owned({raw}, c.raw._accelplan_{value.target}_free)"


def received(function: Function, value: Value, raw: str) -> str:
    """What a C value becomes. `raw` is evaluated once."""
    if value.nullable and value.kind in NUMBERS:
        raw = f"c.known({raw})"
    match value.kind:
        case "handle":
            return f"adopt({camel(value.target)}, {owned(value, raw)})"
        case "enum":
            return f"{raw} as {camel(value.target)}"
        case "bool":
            return f"{raw} !== 0"
        case "int64" if not is_exact(function):
            return f"c.narrowed({raw})"
        case "ints" if not is_exact(function):
            return f"{raw}.map((item) => c.narrowed(item))"
        case "text":
            return f"{raw} === 0 ? null : c.lentText({raw})" if value.nullable else f"c.lentText({raw})"
        case "owned_text":
            return f"c.takenText({raw})"
    return raw


def body(function: Function) -> list[str]:
    """What runs inside call(). A constructor's gives what its base class takes."""
    inputs = [passed(function, value) for value in function.inputs]
    invoke = f"c.raw._{function.c_name}"
    if not function.can_fail:
        lines = [f"const result = {invoke}({', '.join(inputs)});"]
        return lines + [f"return {received(function, value, 'result')};" for value in function.outputs]
    lines = [f"const inputs = [{', '.join(inputs)}] as const;"]
    outputs, results = [], []
    for index, value in enumerate(function.outputs):
        reader = value.kind if value.kind in ("int64", "double") else "int32"
        lines += [f"const out{index} = c.slot();"] * (value.kind != "ints")
        outputs.append("...room" if value.kind == "ints" else f"out{index}")
        results.append(received(function, value, "items" if value.kind == "ints" else f"c.{reader}At(out{index})"))
    checked = f"c.check({invoke}({', '.join(['...inputs', *outputs, 'c.error'])}));"
    lines.append(f"const items = c.filled((room) => {{ {checked} }});" if "...room" in outputs else checked)
    if function.name == "create":
        return [*lines, f"return {owned(function.outputs[0], 'c.int32At(out0)')};"]
    if len(results) > 1:
        pairs = zip(function.outputs, results, strict=True)
        results = ["{" + ", ".join(f"{lower_camel(value.name)}: {result}" for value, result in pairs) + "}"]
    return lines + [f"return {result};" for result in results]


def is_property(function: Function) -> bool:
    plain = len(function.outputs) == 1 and function.outputs[0].kind not in ("handle", "owned_text")
    alone = function.is_method and len(function.inputs) == 1 and function.owner in MODEL.handles
    return plain and alone and facade.is_immutable(MODEL, function.owner)


def definition(function: Function, name: str, returns: str, lines: list[str]) -> list[str]:
    head = f"{name}({signature(function)}){returns and ': '}{returns}"
    if function.owner in MODEL.enums:
        definition = block(head, lines, "},")
    elif not function.owner:
        definition = block(f"export function {head}", lines)
    else:
        kind = "get " if is_property(function) else "" if function.is_method or not returns else "static "
        definition = block(kind + head, lines)
    notes = [f"{lower_camel(value.name)}: {value.doc}" for value in function.inputs if value.doc]
    return ["", *comment(function.doc, *notes), *definition]


def member(function: Function) -> list[str]:
    def called(before: str, after: str = "") -> list[str]:
        return block(f"{before}call((c) =>", body(function), f"}}){after};")

    name, outputs = lower_camel(function.name), function.outputs
    if function.name == "create":
        return definition(function, "constructor", "", called("super(", ")"))
    if not outputs and facade.is_builder(function.owner):
        return definition(function, name, "this", [*called(""), "return this;"])
    if not outputs:
        return definition(function, name, "void", called(""))
    returns = facade.answer_name(function) if len(outputs) > 1 else output_type(function, outputs[0])
    lines = definition(function, name, returns, called("return "))
    if function.schema:
        title = f"records.{MODEL.schema_titles[function.schema]}"
        name = lower_camel(facade.record_method_name(function))
        lines += definition(function, name, title, called("return JSON.parse(", f") as {title}"))
        if function.name == "to_json" and facade.has_json(MODEL, function.owner):
            lines += ["", "/** For JSON.stringify(). */", *block(f"toJSON(): {title}", ["return this.describe();"])]
    return lines


def members(owner: str) -> list[str]:
    return [line for function in MODEL.members(owner) for line in member(function)]


def api_module() -> list[str]:
    lines = [API_HEAD]
    for name, enum in MODEL.enums.items():
        lines += ["", *comment(enum.doc), f"export type {camel(name)} = {' | '.join(map(str, enum.values.values()))};"]
        constants = [f"{key}: {number}," for key, number in enum.values.items()]
        lines += block(f"export const {camel(name)} =", constants + members(name), "} as const;")
    for name, function in facade.answers(MODEL).items():
        fields = [
            line
            for value in function.outputs
            for line in (*comment(value.doc), f"{lower_camel(value.name)}: {output_type(function, value)};")
        ]
        lines += ["", *comment(facade.answer_doc(function)), *block(f"export interface {name}", fields)]
    # Options are plain objects here.
    for handle in (each for each in MODEL.handles.values() if each.name != "options"):
        owner = handle.name
        # The mark keeps TypeScript from taking one class for another with the same members.
        inside = [f'declare private readonly mark: "{owner}";', *members(owner)]
        lines += ["", *comment(handle.doc), *block(f"export class {camel(owner)} extends Handle", inside)]
    return lines + members("")


def raw_module() -> list[str]:
    def wasm_type(c_type: str) -> str:
        return {"int64_t": "bigint", "void": "void"}.get(c_type, "number")

    lines = ["_malloc: (size: number) => number;", "_free: (pointer: number) => void;"]
    for function in MODEL.functions:
        parameters = [pair for value in (*function.inputs, *function.outputs) for pair in value.c_parameters]
        parameters += [("accelplan_error **", "out_error")] * function.can_fail
        listed = ", ".join(f"{name}_: {wasm_type(c_type)}" for c_type, name in parameters)
        lines.append(f"_{function.c_name}: ({listed}) => {wasm_type(function.c_return)};")
    return ["/** The C functions. A pointer is a number. */", *block("export interface Raw", lines)]


def options_module() -> list[str]:
    lines = ['import type {Draft} from "../options.js";', ""]
    for name, kind in {"REPEATABLE": "list", "SIZES": "size"}.items():
        lines.append(f"export const {name} = {json.dumps([each.name for each in MODEL.options if each.type == kind])};")
    for name, doc in api.OPTION_SETS.items():
        fields = []
        for option in MODEL.options_of(name):
            kind = " | ".join(map(json.dumps, option.choices)) or OPTION_TYPES[option.type]
            kind = "string | Draft" if option.name == "draft" else kind
            fields += [*comment(option.doc), f"{lower_camel(option.name)}?: {kind} | null;"]
        lines += ["", *comment(doc), *block(f"export interface {name}", fields)]
    return lines


def json_type(shape: Shape) -> str:
    name = JSON_TYPES.get(shape.kind, shape.record)
    if shape.item:
        form = "Record<string, {}>" if shape.kind == "map" else "({})[]" if shape.item.nullable else "{}[]"
        name = form.format(json_type(shape.item))
    return name + " | null" * shape.nullable


def records_module() -> list[str]:
    lines = []
    for record in MODEL.records.values():
        fields = [
            line
            for field in record.fields
            for line in (*comment(field.doc), f"{field.name}{'?' * field.shape.nullable}: {json_type(field.shape)};")
        ]
        lines += ["", *comment(record.doc), *block(f"export interface {record.name}", fields)]
    return lines


def write_sources(folder: str) -> None:
    Path(folder).mkdir(exist_ok=True)
    modules = {"api": api_module, "raw": raw_module, "options": options_module, "records": records_module}
    for name, lines in modules.items():
        text = "\n".join(["// Generated by codegen/typescript.py.", *lines(), ""])
        Path(folder, f"{name}.ts").write_text(text, encoding="utf-8")


def write_exports(output: str, depfile: str) -> None:
    text = "".join(f"_{name}\n" for name in ["malloc", "free", *(function.c_name for function in MODEL.functions)])
    # A file that is left alone spares the link.
    if not Path(output).exists() or Path(output).read_text(encoding="ascii") != text:
        Path(output).write_text(text, encoding="ascii")
    api.write_depfile(depfile, output)


if __name__ == "__main__":
    if sys.argv[1] == "exports":
        write_exports(*sys.argv[2:])
    else:
        write_sources(*sys.argv[2:])
