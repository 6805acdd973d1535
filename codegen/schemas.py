"""Reads the JSON Schemas of the results into records."""

import json
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal

Schema = dict[str, Any]


@dataclass(frozen=True)
class Shape:
    """The type of a JSON value."""

    kind: Literal["string", "integer", "number", "boolean", "array", "map", "record"]
    nullable: bool = False  # may be null or, as a field, absent
    item: "Shape | None" = None  # of an array or a map
    record: str = ""


@dataclass(frozen=True)
class Field:
    name: str  # the JSON key
    shape: Shape
    doc: str
    is_left_out: bool  # when it has no value, since it may be absent and may not be null


@dataclass(frozen=True)
class Record:
    name: str  # "PlanResult"
    doc: str
    fields: tuple[Field, ...]


class Schemas:
    def __init__(self, folder: Path) -> None:
        files = {path.stem: json.loads(path.read_text(encoding="utf-8")) for path in sorted(folder.glob("*.json"))}
        del files["error"]  # The command line's; bindings raise their own errors.
        self.titles: dict[str, str] = {kind: schema["title"] for kind, schema in files.items()}
        self.records: dict[str, Record] = {}
        for root in files.values():
            for name, schema in {root["title"]: root, **root.get("$defs", {})}.items():
                if name in self.records:
                    raise SystemExit(f"{folder}: two records are named {name}")
                self.records[name] = self.record(name, schema)

    def record(self, name: str, schema: Schema) -> Record:
        fields = []
        for key, value in schema["properties"].items():
            own = self.shape(value)
            shape = own if key in schema.get("required", ()) else replace(own, nullable=True)
            fields.append(Field(key, shape, value.get("description", ""), is_left_out=shape != own))
        return Record(name, schema.get("description", ""), tuple(fields))

    def shape(self, schema: Schema) -> Shape:
        if "anyOf" in schema:
            return replace(self.shape(schema["anyOf"][0]), nullable=True)
        if "$ref" in schema:
            file, _, name = schema["$ref"].partition("#/$defs/")
            return Shape("record", record=name or self.titles[file.removesuffix(".json")])
        types = schema.get("type", "string")  # A bare const or enum is text.
        kind, nullable = (types, False) if isinstance(types, str) else (types[0], "null" in types)
        if kind == "array":
            return Shape("array", nullable, self.shape(schema["items"]))
        if kind == "object":
            return Shape("map", nullable, self.shape(schema["additionalProperties"]))
        return Shape(kind, nullable)  # type: ignore[arg-type]
