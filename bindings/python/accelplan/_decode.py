"""Turns a JSON result into its record, guided by the record's annotations."""

import functools
import json
import types
import typing
from collections.abc import Callable
from typing import Any

from . import records


@functools.cache
def decoder(annotation: Any) -> Callable[[Any], Any]:
    origin, arguments = typing.get_origin(annotation), typing.get_args(annotation)
    if origin in (types.UnionType, typing.Union):
        present = decoder(arguments[0])
        return lambda value: None if value is None else present(value)
    if origin is list:
        item = decoder(arguments[0])
        return lambda value: [item(each) for each in value]
    if origin is dict:
        item = decoder(arguments[1])
        return lambda value: {key: item(each) for key, each in value.items()}
    if annotation in (str, int, float, bool):
        return typing.cast(Callable[[Any], Any], annotation)

    # Found on first use, since a plan may hold a plan.
    @functools.cache
    def fields() -> list[tuple[str, str, Callable[[Any], Any]]]:
        return [(name, name.rstrip("_"), decoder(hint)) for name, hint in typing.get_type_hints(annotation).items()]

    def record(value: Any) -> Any:
        made = object.__new__(annotation)
        vars(made).update({name: field(value[key]) for name, key, field in fields() if key in value})
        return made

    return record


def decode(record: str, text: str) -> Any:
    return decoder(getattr(records, record))(json.loads(text))
