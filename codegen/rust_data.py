"""The Rust crate's options and records."""

import api
from api import Option, camel
from rust_source import MODEL, comment, identifier, optional
from schemas import Record, Shape

JSON_TYPES = {"string": "String", "integer": "i64", "number": "f64", "boolean": "bool"}
OPTION_TYPES = {"switch": "bool", "integer": "i64", "tokens": "i64", "size": "i64", "real": "f64"}
OPTION_SET = """#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[must_use]
pub struct {name}(pub(crate) Settings);

impl {name} {{
/// Every option at its default.
pub fn new() -> Self {{ Self::default() }}

/// Sets an option from text, by its flag's name.
pub fn flag(self, name: &str, value: &str) -> Self {{ Self(self.0.with(name.to_owned(), value.into())) }}

/// Sets several options from text, such as those of a remedy.
pub fn flags(self, flags: impl IntoIterator<Item = (impl AsRef<str>, impl AsRef<str>)>) -> Self {{
flags.into_iter().fold(self, |options, (name, value)| options.flag(name.as_ref(), value.as_ref()))
}}
"""
DRAFT_MODEL = """/// A draft that is loaded already, in place of `draft`, which each plan reads.
pub fn draft_model(self, model: impl Into<Arc<Model>>) -> Self { Self(self.0.with_draft(model.into())) }
"""


def choice_source(set_name: str, option: Option) -> list[str]:
    return [
        f"/// A choice for [`{set_name}::{identifier(option.name)}`].",
        "#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]\n#[non_exhaustive]",
        f"pub enum {option.enum} {{ {', '.join(map(camel, option.choices))} }}\n",
    ]


def setter(option: Option) -> list[str]:
    parameter, text = ("bytes", 'format!("{bytes}B")') if option.type == "size" else ("value", "value.to_string()")
    if option.choices:
        arms = " ".join(f'{option.enum}::{camel(choice)} => "{choice}",' for choice in option.choices)
        text = f"String::from(match value {{ {arms} }})"
    head = (
        f"pub fn {identifier(option.name)}(self, {parameter}: {option.enum or OPTION_TYPES.get(option.type, '&str')})"
    )
    doc = comment(option.doc + " Each call adds one." * (option.type == "list"))
    return [doc, f'{head} -> Self {{ Self(self.0.with("{option.name}", {text})) }}\n']


def option_set_source(name: str, doc: str) -> list[str]:
    return [
        *(line for option in MODEL.choices_of(name) for line in choice_source(name, option)),
        comment(doc + " A value out of range fails the call that uses it."),
        OPTION_SET.format(name=name),
        *[DRAFT_MODEL] * MODEL.has_draft(name),
        *(line for option in MODEL.options_of(name) for line in setter(option)),
        "}\n",
    ]


def options_source() -> list[str]:
    sets = [line for each in api.OPTION_SETS.items() for line in option_set_source(*each)]
    return ["use std::sync::Arc;\n", "use crate::settings::Settings;\nuse crate::Model;\n", *sets]


def json_type(shape: Shape) -> str:
    if shape.item:
        container = "Vec<{}>" if shape.kind == "array" else "BTreeMap<String, {}>"
        return optional(container.format(json_type(shape.item)), shape.nullable)
    return optional(shape.record or JSON_TYPES[shape.kind], shape.nullable)


def record_source(record: Record) -> list[str]:
    lines = [comment(record.doc), "#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]", "#[non_exhaustive]"]
    lines.append(f"pub struct {record.name} {{")
    for field in record.fields:
        rust_type = f"Option<Box<{record.name}>>" if field.shape.record == record.name else json_type(field.shape)
        lines += [comment(field.doc), '#[serde(skip_serializing_if = "Option::is_none")]' * field.is_left_out]
        lines.append(f"pub {identifier(field.name)}: {rust_type},")
    return [*filter(None, lines), "}\n"]


def records_source() -> list[str]:
    imports = ["use std::collections::BTreeMap;\n", "use serde::{Deserialize, Serialize};\n"]
    return imports + [line for record in MODEL.records.values() for line in record_source(record)]
