"""Turns keyword arguments into the library's options."""

import math
from collections.abc import Collection, Mapping
from numbers import Integral, Real
from typing import Any

from . import _raw
from ._handle import Handle
from ._option_types import FLAGS


def joined(value: Any) -> str:
    if isinstance(value, bytes):
        return value.decode()
    return ",".join(map(str, value)) if isinstance(value, Collection) and not isinstance(value, str) else str(value)


def number_text(kind: str, value: Any) -> str:
    """Arithmetic such as 1.5 * 2**30 gives a float where a whole number is meant."""
    if isinstance(value, Real) and not isinstance(value, Integral) and math.isfinite(value):
        whole = round(float(value))
        # A small fraction is not rounded to bytes: it was meant in some other unit.
        if (kind in ("size", "tokens", "count", "integer") and whole == value) or (kind == "size" and whole >= 1024):
            value = whole
    return f"{value}B" if kind == "size" else str(value).lower()


def texts(flag: str, kind: str, value: Any) -> list[str]:
    """The value as the command line would have it, once for each use of the flag."""
    if isinstance(value, str):
        return [value]
    if isinstance(value, Mapping):
        return [f"{name}={joined(each)}" for name, each in value.items() if each is not None]
    if isinstance(value, Collection):
        items = [str(each) for each in value]
        if kind == "list":
            return items
        # Without brackets, a list of one device would be read as a count.
        return [f"[{','.join(items)}]" if flag == "devices" else ",".join(items)]
    return [number_text(kind, value)]


def native_options(values: Mapping[str, object]) -> object:
    options = _raw.accelplan_options_create()
    for keyword, value in values.items():
        # The library refuses an unknown name, and suggests a near one.
        flag, kind = FLAGS.get(keyword) or (keyword.replace("_", "-"), "text")
        if type(value) is str or (type(value) is int and kind != "size"):
            _raw.accelplan_options_set(options, flag, str(value))
        elif flag == "draft" and isinstance(value, Handle):
            _raw.accelplan_options_set_draft(options, _raw.accelplan_model_name(value), value)
        elif value is not None:
            for text in texts(flag, kind, value):
                _raw.accelplan_options_set(options, flag, text)
    return options
