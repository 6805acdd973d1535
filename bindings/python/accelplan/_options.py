"""Turns keyword arguments into the library's options."""

from collections.abc import Collection, Mapping
from typing import Any

from . import _raw
from ._option_types import FLAGS


def texts(flag: str, kind: str, value: Any) -> list[str]:
    """The value as the command line would have it, once for each use of the flag."""
    if isinstance(value, str):
        return [value]
    if isinstance(value, Mapping):
        return [f"{name}={each}" for name, each in value.items()]
    if isinstance(value, Collection):
        items = [str(each) for each in value]
        if kind == "list":
            return items
        # Without brackets, a list of one device would be read as a count.
        return [f"[{','.join(items)}]" if flag == "devices" else ",".join(items)]
    return [f"{value}B" if kind == "size" else str(value).lower()]


def native_options(values: Mapping[str, object]) -> object:
    options = _raw.accelplan_options_create()
    for keyword, value in values.items():
        # The library refuses an unknown name, and suggests a near one.
        flag, kind = FLAGS.get(keyword) or (keyword.replace("_", "-"), "text")
        if type(value) is str or (type(value) is int and kind != "size"):
            _raw.accelplan_options_set(options, flag, str(value))
        elif value is not None:
            for text in texts(flag, kind, value):
                _raw.accelplan_options_set(options, flag, text)
    return options
