"""The Java records of the JSON results, and their decoders."""

from java_source import BOXES, MODEL, OPTIONALS, block, identifier, javadoc, optional
from schemas import Record, Shape

PACKAGE = "org.accelplan.records"
SCALARS = {"string": "String", "integer": "long", "number": "double", "boolean": "boolean"}


def json_type(shape: Shape, prefix: str = PACKAGE + ".") -> str:
    name = SCALARS.get(shape.kind, prefix + shape.record)
    if shape.item:
        item = json_type(shape.item, prefix)
        name = ("List<{}>" if shape.kind == "array" else "Map<String, {}>").format(BOXES.get(item, item))
    return optional(name) if shape.nullable else name


def decoding(shape: Shape, json: str, depth: int = 0) -> str:
    """An expression that decodes the JsonElement `json`."""
    inner, scalar = f"json{depth}", SCALARS.get(shape.kind, "")
    if shape.nullable and scalar in OPTIONALS:
        return f"Json.optional{scalar.title()}({json})"
    if shape.nullable:
        present = Shape(shape.kind, False, shape.item, shape.record)
        return f"Json.optional({json}, {inner} -> {decoding(present, inner, depth + 1)})"
    if shape.item:
        collect = "list" if shape.kind == "array" else "map"
        return f"Json.{collect}({json}, {inner} -> {decoding(shape.item, inner, depth + 1)})"
    return f"{json}.getAs{scalar.title()}()" if scalar else f"{decoder_name(shape.record)}({json})"


def decoder_name(record: str) -> str:
    return f"decode{record}"


def record_source(record: Record) -> list[str]:
    components = ",\n    ".join(f"{json_type(f.shape, '')} {identifier(f.name)}" for f in record.fields)
    doc = javadoc(record.doc or "Decoded from the library's JSON.", {identifier(f.name): f.doc for f in record.fields})
    return [*doc, f"public record {record.name}(\n    {components}) {{}}"]


def decoders_source() -> list[str]:
    body = ["private Decoders() {}"]
    for name, record in MODEL.records.items():
        values = ",\n        ".join(decoding(f.shape, f'object.get("{f.name}")') for f in record.fields)
        body += block(
            f"static {PACKAGE}.{name} {decoder_name(name)}(com.google.gson.JsonElement json)",
            ["var object = json.getAsJsonObject();", f"return new {PACKAGE}.{name}(\n        {values});"],
        )
    return block("final class Decoders", body)
