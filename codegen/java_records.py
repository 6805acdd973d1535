"""The Java classes of the JSON results."""

from dataclasses import replace

from java_source import BOXES, JSON_CREATOR, OPTIONALS, block, identifier, javadoc, optional
from schemas import Record, Shape

SCALARS = {"string": "String", "integer": "long", "number": "double", "boolean": "boolean"}


def json_type(shape: Shape) -> str:
    name = SCALARS.get(shape.kind, shape.record)
    if shape.item:
        item = json_type(shape.item)
        name = ("List<{}>" if shape.kind == "array" else "Map<String, {}>").format(BOXES.get(item, item))
    return optional(name) if shape.nullable else name


def decoding(shape: Shape, json: str, depth: int = 0) -> str:
    """An expression that decodes the JsonElement `json`."""
    inner, scalar = f"json{depth}", SCALARS.get(shape.kind, "")
    if shape.nullable and scalar in OPTIONALS:
        return f"Json.optional{scalar.title()}({json})"
    if shape.nullable:
        return f"Json.optional({json}, {inner} -> {decoding(replace(shape, nullable=False), inner, depth + 1)})"
    if shape.item:
        collect = "list" if shape.kind == "array" else "map"
        return f"Json.{collect}({json}, {inner} -> {decoding(shape.item, inner, depth + 1)})"
    return f"{json}.getAs{scalar.title()}()" if scalar else f"new {shape.record}({json})"


def record_source(record: Record) -> list[str]:
    """It is no Java record, whose public constructor and patterns a new key would break."""
    fields, reads, getters = [], ["super(json);"], []
    for field in record.fields:
        name, java_type = identifier(field.name), json_type(field.shape)
        fields.append(f"private final {java_type} {name};")
        reads.append(f"this.{name} = " + decoding(field.shape, f'member("{field.name}")') + ";")
        getters += ["", *javadoc(field.doc), *block(f"public {java_type} {name}()", [f"return {name};"])]
    body = [*fields, "", *block(f"{record.name}(com.google.gson.JsonElement json)", reads), *getters]
    from_map = [f"return new {record.name}(Json.fromMap(map));"]
    body += ["", JSON_CREATOR, *block(f"static {record.name} fromMap(Map<String, Object> map)", from_map)]
    doc = javadoc(record.doc or "Decoded from the library's JSON.")
    return [*doc, *block(f"public final class {record.name} extends JsonResult", body)]
