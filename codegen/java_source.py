"""How Java source is spelled, for the generators of its calls and of its records."""

import html
import re
import textwrap

import api
import facade
from api import camel, lower_camel
from headers import Function

MODEL = api.load()

RESERVED = {
    *("abstract", "assert", "boolean", "break", "byte", "case", "catch", "char", "class", "const", "continue"),
    *("default", "do", "double", "else", "enum", "extends", "false", "final", "finally", "float", "for", "goto", "if"),
    *("implements", "import", "instanceof", "int", "interface", "long", "native", "new", "null", "package", "private"),
    *("protected", "public", "return", "short", "static", "strictfp", "super", "switch", "synchronized", "this"),
    *("throw", "throws", "transient", "true", "try", "void", "volatile", "while"),
}
OPTIONALS = {"int": "OptionalInt", "long": "OptionalLong", "double": "OptionalDouble"}
BOXES = {"long": "Long", "double": "Double", "boolean": "Boolean"}
JSON_VALUE = "@com.fasterxml.jackson.annotation.JsonValue"
JSON_CREATOR = "@com.fasterxml.jackson.annotation.JsonCreator"


def identifier(name: str) -> str:
    return lower_camel(name) + "_" * (name in RESERVED)


def optional(java_type: str) -> str:
    return OPTIONALS.get(java_type) or f"Optional<{BOXES.get(java_type, java_type)}>"


def block(head: str, body: list[str]) -> list[str]:
    return [head + " {", *(f"  {line}".rstrip() for line in body), "}"]


def javadoc(text: str, parameters: dict[str, str] | None = None, null: str = "empty") -> list[str]:
    def name_of(function: Function) -> str:
        return f"{camel(function.owner) or 'Accelplan'}.{lower_camel(facade.member_name(MODEL, function))}"

    def escaped(doc: str, none: str) -> str:
        doc = html.escape(MODEL.reworded(doc, name_of, none), quote=False)
        doc = doc.replace("@", "&#64;").replace("*/", "*&#47;").replace("\\", "&#92;")
        return re.sub(r"`([^`]*)`", r"<code>\1</code>", doc)

    paragraphs = escaped(text, null).replace("\n\n", "\n\n<p>").split("\n\n")
    paragraphs += [f"@param {name} {escaped(doc, 'null')}" for name, doc in (parameters or {}).items() if doc]
    lines = [line for paragraph in paragraphs for line in textwrap.wrap(paragraph, 110)]
    return ["/**", *(f" * {line}" for line in lines), " */"] if lines else []


def to_map(value: str) -> list[str]:
    doc = javadoc("Its JSON as plain values, which is what Jackson writes.")
    return ["", *doc, JSON_VALUE, *block("public Map<String, Object> toMap()", [f"return {value};"])]


def overrides(methods: dict[str, str]) -> list[str]:
    return [line for head, value in methods.items() for line in ("", "@Override", *block(head, [f"return {value};"]))]
