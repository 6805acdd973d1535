"""The Rust crate's handles, functions and enums."""

import re
from dataclasses import replace

import facade
from api import camel
from headers import Enum, Function, Handle, Value
from rust_source import MODEL, comment, identifier, name_of, optional

SCALARS = {"bool": "bool", "int32": "i32", "int64": "i64", "double": "f64"}
INPUTS = {"text": "&str", "path": "impl AsRef<Path>", "bytes": "impl AsRef<[u8]>", "ints": "&[i64]", "texts": "&[&str]"}
IMPORTS = """use std::path::Path;
use std::{fmt, ptr};

use serde::{Serialize, Serializer};

use super::{options::*, records::*, sys};
use crate::call::{array, decode, lent, owned, Text, Texts};
use crate::settings::Configured;
use crate::{Error, Result};
"""
HANDLE = """pub struct {name}(pub(crate) *mut sys::accelplan_{c_name});

impl fmt::Debug for {name} {{
fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {{ f.debug_struct("{name}"){fields}.finish_non_exhaustive() }}
}}

impl Drop for {name} {{ fn drop(&mut self) {{ unsafe {{ sys::accelplan_{c_name}_free(self.0) }} }} }}

unsafe impl Send for {name} {{}}"""
# A later library may give values that this crate does not know, which a Rust enum could not hold.
ENUM = """#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct {name}(pub(crate) i32);

impl From<{name}> for i32 {{ fn from(value: {name}) -> i32 {{ value.0 }} }}

impl From<i32> for {name} {{ fn from(number: i32) -> {name} {{ {name}(number) }} }}

impl fmt::Debug for {name} {{ fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {{ write!(f, "{{self}}") }} }}

impl Serialize for {name} {{
fn serialize<S: Serializer>(&self, to: S) -> std::result::Result<S::Ok, S::Error> {{ to.collect_str(self) }}
}}

impl fmt::Display for {name} {{
fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {{
match self.0 {{ {arms} other => write!(f, "{name}({{other}})") }}
}}
}}
"""


def output_type(value: Value, lifetime: str) -> str:
    forms = {**SCALARS, "text": f"&{lifetime} str", "owned_text": "String", "ints": "Vec<i64>"}
    return optional(camel(value.target) or forms[value.kind], value.nullable)


def converted(value: Value, raw: str) -> str:
    """Rust's form of an output."""
    if value.kind == "text":
        return f"unsafe {{ lent({raw}) }}" + ".unwrap_or_default()" * (not value.nullable)
    if value.nullable:
        return f"({raw} != -1{'.0' * (value.kind == 'double')}).then_some({raw})"
    if value.target:
        return f"{camel(value.target)}({raw})"
    return {"bool": f"{raw} > 0", "owned_text": f"unsafe {{ owned({raw}) }}"}.get(value.kind, raw)


def crossing(value: Value, name: str, can_fail: bool) -> tuple[str, str]:
    """The statement that prepares an input, if any, and its C arguments."""
    if value.target == "options":
        return f"let {name} = Configured::new(&{name}.0)?;", f"{name}.as_ptr()"
    if value.target:
        return "", f"{name}.map_or(ptr::null(), |given| given.0)" if value.nullable else f"{name}.0"
    if value.kind in ("text", "path"):
        made = f"Text::{'path' if value.kind == 'path' else 'new'}({name if value.nullable else f'Some({name})'})"
        return f"let {name} = {made}{'?' if can_fail else '.unwrap_or_default()'};", f"{name}.as_ptr()"
    if value.kind == "texts":
        return f"let {name} = Texts::new({name})?;", f"{name}.pointers.as_ptr(), {name}.pointers.len() as i64"
    if value.kind == "bytes":
        return f"let {name} = {name}.as_ref();", f"{name}.as_ptr().cast(), {name}.len() as i64"
    if value.nullable:
        return "", f"{name}.unwrap_or(-1{'.0' * (value.kind == 'double')})"
    return "", {"ints": f"{name}.as_ptr(), {name}.len() as i64", "bool": f"{name}.into()"}.get(value.kind, name)


def fallible_body(function: Function, arguments: list[str]) -> list[str]:
    lines, filled = [], ""
    for value in function.outputs:
        if value.kind == "ints":
            arguments.append("items, capacity, length")
            filled = f"out_{value.name}"
        else:
            empty = {
                "handle": "ptr::null_mut()",
                "owned_text": "ptr::null_mut()",
                "text": "ptr::null()",
                "double": "0.0",
            }
            lines.append(f"let mut out_{value.name} = {empty.get(value.kind, '0')};")
            arguments.append(f"&mut out_{value.name}")
    call = f"Error::check(|error| unsafe {{ sys::{function.c_name}({', '.join(arguments)}, error) }})"
    if filled:
        expected = "count" if any(value.name == "count" for value in function.inputs) else "0"
        call = f"let {filled} = array({expected}, |items, capacity, length| {call})"
    return [*lines, call + "?;"]


def function_comment(function: Function) -> str:
    inputs = [value for value in function.inputs if value.doc and value.target != "options"]
    inputs = [value for value in inputs if value not in facade.bundled(function)]
    notes = [f"`{v.name}`: {v.doc.replace('-1', 'NULL') if v.nullable else v.doc}" for v in inputs]
    return comment("\n\n".join([function.doc, *notes]))


def input_type(value: Value) -> str:
    if value.option_set:
        return f"&{value.option_set}"
    if value.kind == "handle":
        mutable = "mut " * (value.is_changed and MODEL.is_for_one_thread(value.target))
        return optional(f"&{mutable}{camel(value.target)}", value.nullable)
    if value.kind == "path" and value.nullable:
        return "Option<&Path>"
    return optional(camel(value.target) or {**SCALARS, **INPUTS}[value.kind], value.nullable)


def answer(function: Function) -> tuple[str, str]:
    """The type of the outputs, and their value."""
    outputs = function.outputs
    borrows = any(value.kind == "handle" for value in function.inputs)
    if len(outputs) < 2:
        if not outputs:
            return "()", "()"
        return (
            output_type(outputs[0], "" if borrows else "'static"),
            converted(outputs[0], f"out_{outputs[0].name}"),
        )
    name, lends = facade.answer_name(function), any(value.kind == "text" for value in outputs)
    fields = ", ".join(f"{identifier(value.name)}: {converted(value, f'out_{value.name}')}" for value in outputs)
    return name + "<'_>" * lends, f"{name} {{ {fields} }}"


def answer_struct(name: str, function: Function) -> list[str]:
    traits = "Clone, Debug, PartialEq, Serialize" if facade.is_plain_data(function) else "Debug"
    lines = [comment(facade.answer_doc(function)), f"#[derive({traits})]", "#[non_exhaustive]"]
    lines.append(f"pub struct {name}" + "<'a>" * any(value.kind == "text" for value in function.outputs) + " {")
    for value in function.outputs:
        lines += [comment(value.doc), f"pub {identifier(value.name)}: " + output_type(value, "'a") + ","]
    return [*filter(None, lines), "}\n"]


def bundle_source(bundle: facade.Bundle) -> list[str]:
    fields, setters = [], []
    for value in bundle.values:
        name = identifier(value.name)
        stored = "value.to_vec()" if value.kind == "ints" else "Some(value)" if value.nullable else "value"
        fields.append(f"{name}: {output_type(value, '')},")
        setters += [comment(facade.setting_doc(value))]
        parameter = input_type(replace(value, nullable=False))
        setters += [f"pub fn {name}(mut self, value: {parameter}) -> Self {{ self.{name} = {stored}; self }}\n"]
    return [
        comment(bundle.doc),
        "#[derive(Clone, Debug, Default, PartialEq)]\n#[must_use]",
        f"pub struct {bundle.name} {{ {' '.join(fields)} }}\n",
        f"impl {bundle.name} {{\n/// None of them.\npub fn new() -> Self {{ Self::default() }}\n",
        *filter(None, setters),
        "}\n",
    ]


def function_source(function: Function) -> list[str]:
    given, bundled = facade.arguments(function), facade.bundled(function)
    names = ["options." * (value in bundled) + identifier(value.name) for value in given]
    parameters = [f"{identifier(value.name)}: {input_type(value)}" for value in given if value not in bundled]
    parameters += [f"options: &{facade.BUNDLES[function.c_name]}"] if bundled else []
    crossings = [crossing(value, name, function.can_fail) for name, value in zip(names, given, strict=True)]
    body, arguments = [line for line, _ in crossings if line], [argument for _, argument in crossings]
    if function.is_method:
        parameters.insert(0, re.sub(r"Option<|>|[A-Z]\w+", "", input_type(function.inputs[0])) + "self")
        arguments.insert(0, "self.0")
    returned, value = answer(function)
    if function.can_fail:
        body += [*fallible_body(function, arguments), f"Ok({value})"]
        returned = f"Result<{returned}>"
    else:
        call = f"unsafe {{ sys::{function.c_name}({', '.join(arguments)}) }}"
        body += [call] if value == "out_" else [f"let out = {call};", value.replace("out_", "out")]

    name, doc, signature = name_of(function), function_comment(function), ", ".join(parameters)
    lines = [doc, f"pub fn {name}({signature}) -> {returned} {{", *body, "}\n"]
    if function.schema:
        record, typed = MODEL.schema_titles[function.schema], f"describe_{name}".removesuffix("_to_json")
        call = f"{'self.' if function.is_method else 'Self::' * bool(function.owner)}{name}({', '.join(names)})"
        lines += [doc, f"pub fn {typed}({signature}) -> Result<{record}> {{ decode(&{call}?) }}\n"]
    return lines


def members(owner: str) -> list[str]:
    return [line for function in MODEL.members(owner) for line in function_source(function)]


def handle_source(handle: Handle) -> list[str]:
    name = camel(handle.name)
    sync = "" if MODEL.is_for_one_thread(handle.name) else f"unsafe impl Sync for {name} {{}}\n"
    fields = "".join(
        f'.field("{f.name}", &self.{name_of(f)}(){".unwrap_or_default()" * f.can_fail})'
        for f in facade.printed_getters(MODEL, handle.name)
    )
    declaration = [comment(handle.doc), HANDLE.format(name=name, c_name=handle.name, fields=fields), sync]
    return [*declaration, f"impl {name} {{", *members(handle.name), "}\n"]


def enum_source(enum: Enum) -> list[str]:
    name = camel(enum.name)
    arms = " ".join(f'{number} => f.pad("{key.lower()}"),' for key, number in enum.values.items())
    constants = [f"pub const {key}: {name} = {name}({number});" for key, number in enum.values.items()]
    declaration = [comment(enum.doc), ENUM.format(name=name, arms=arms)]
    return [*declaration, f"impl {name} {{", *constants, "", *members(enum.name), "}\n"]


def source() -> list[str]:
    handles = [handle for handle in MODEL.handles.values() if handle.name != "options"]
    return [
        IMPORTS,
        *members(""),
        *(line for each in facade.answers(MODEL).items() for line in answer_struct(*each)),
        *(line for bundle in facade.bundles(MODEL) for line in bundle_source(bundle)),
        *(line for enum in MODEL.enums.values() for line in enum_source(enum)),
        *(line for handle in handles for line in handle_source(handle)),
    ]
