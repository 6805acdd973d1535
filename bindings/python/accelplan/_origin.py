"""Pickles a model as the calls that loaded it, since the library has no saved form of one."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING, Any

from ._enums import Status
from ._errors import failure

if TYPE_CHECKING:
    from ._api import Model

Call = tuple[str, dict[str, Any]]


def lasting(parameter: str, value: Any) -> Any:
    """The argument in a form that means the same in another working folder, and that its caller cannot change."""
    if value is not None and (parameter.endswith("path") or (parameter == "spec" and os.path.exists(value))):
        return os.path.join(os.getcwd(), os.fsdecode(value)) if not os.path.isabs(value) else os.fsdecode(value)
    return bytes(value) if parameter == "data" and not isinstance(value, str) else value


def call(method: str, /, **arguments: Any) -> tuple[Call]:
    return ((method, {parameter: lasting(parameter, value) for parameter, value in arguments.items()}),)


def sizes_of(model: Model) -> tuple[int | None, ...]:
    return model.parameters, model.weight_bytes, model.kv_bytes_per_token, model.max_context


def load_again(calls: tuple[Call, ...], sizes: tuple[int | None, ...]) -> Model:
    from ._api import Model, ModelBuilder

    made: Any = Model if calls[0][0].startswith("from_") else ModelBuilder()
    for method, arguments in calls:
        made = getattr(made, method)(**arguments)
    model: Model = made
    if sizes_of(model) != sizes:
        raise failure(Status.INVALID_ARGUMENT, "changed", f"{model.name} is not the model that was pickled any more")
    return model
