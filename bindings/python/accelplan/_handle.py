"""What the generated classes stand on."""

from __future__ import annotations

import threading
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from typing_extensions import Self

    from ._origin import Call


class Handle:
    """Owns a native object, which is freed with the last reference to it, or by `close`."""

    _handle: object = None
    _record: Any = None
    _calls: tuple[Call, ...] = ()  # that loaded a model

    def __init__(self) -> None:
        makers = ", ".join(name for name in dir(self) if name.startswith("from_"))
        raise TypeError(f"make a {type(self).__name__} with one of its class methods: {makers}")

    @classmethod
    def _adopt(cls, capsule: object, calls: tuple[Call, ...] = ()) -> Self:
        self = cls.__new__(cls)
        self._handle = capsule
        if calls:
            self._calls = calls
        return self

    def close(self) -> None:
        """Frees it now, or when the calls that other threads have begun return. Closing twice is harmless."""
        self._handle, self._record, self._calls = None, None, ()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _summary(self) -> str:
        return "open"

    def __repr__(self) -> str:
        return f"<accelplan.{type(self).__name__} {'closed' if self._handle is None else self._summary()}>"

    def __reduce__(self) -> tuple[Any, ...]:
        raise TypeError(f"a {type(self).__name__} cannot be pickled or copied; the record from describe() can")


class LockedHandle(Handle):
    """A handle that the library leaves to its caller to lock."""

    _lock: threading.Lock

    def __new__(cls, *arguments: object, **keywords: object) -> Self:
        self = super().__new__(cls)
        self._lock = threading.Lock()
        return self


def filled(function: Callable[..., Any], *arguments: object) -> Any:
    """Calls a function that gives a list, with a larger capacity for as long as it asks for one."""
    result = 64
    while type(result) is int:
        result = function(*arguments, result)
    return result


def known(number: Any) -> Any:
    return None if number == -1 else number


def decoded(record: str, text: str) -> Any:
    # Imported on first use: typed calls need neither JSON nor the records.
    from ._decode import decode

    return decode(record, text)
