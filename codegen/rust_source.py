"""How Rust source is spelled, for the generators of its calls and of its data."""

import re
import textwrap

import api
from api import camel
from headers import Function

MODEL = api.load()

KEYWORDS = {"type", "match", "ref", "in", "as", "use", "mod", "move", "loop", "box", "static", "where", "final"}


def identifier(name: str) -> str:
    return "r#" * (name in KEYWORDS) + name.replace("-", "_")


def name_of(function: Function) -> str:
    return {"create": "new", "clone": "try_clone"}.get(function.name, identifier(function.name))


def optional(rust_type: str, nullable: bool) -> str:
    return f"Option<{rust_type}>" if nullable else rust_type


def comment(doc: str) -> str:
    def path_of(function: Function) -> str:
        return "::".join(filter(None, (camel(function.owner), name_of(function))))

    for enum in MODEL.enums:
        doc = doc.replace(f"ACCELPLAN_{enum.upper()}_", f"{camel(enum)}::")
    doc = MODEL.reworded(re.sub(r"(?<!`)\[([^]]*)\](?!`)", r"\\[\1\\]", doc), path_of, "`None`")
    wrapped = "\n\n".join(textwrap.fill(paragraph, 110, break_on_hyphens=False) for paragraph in doc.split("\n\n"))
    return "\n".join(f"/// {line}".rstrip() for line in wrapped.splitlines())
