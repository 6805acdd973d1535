"""Hand-written methods of the generated classes. The table in codegen/python.py attaches them."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from . import _origin

if TYPE_CHECKING:
    from collections.abc import Iterator

    from ._api import Check, Mesh, Model, Plan, Recommendation, Suggestion, Topology
    from .records import Choice, SuggestedModel


def to_dict(self: Any) -> dict[str, Any]:
    """Its JSON, as plain values."""
    import json

    result: dict[str, Any] = json.loads(self.to_json())
    return result


def fits(self: Any) -> bool:
    return bool(self.fits)


def count(self: Recommendation | Suggestion) -> int:
    return self.count


def as_text(self: Check | Plan | Recommendation | Suggestion) -> str:
    from ._display import blocks_of

    if self._handle is None:
        return repr(self)
    return "\n".join(line for block in blocks_of(self.describe()) for line in block.text())


def as_html(self: Check | Plan | Recommendation | Suggestion) -> str:
    from ._display import blocks_of

    return f"<div>{''.join(block.html() for block in blocks_of(self.describe()))}</div>"


def check_summary(self: Check) -> str:
    return f"fits={self.fits} jobs={self.job_count}"


def mesh_tolist(self: Mesh) -> list[Any]:
    """The ids as nested lists."""
    rows: list[Any] = self.ids
    for size in reversed(self.shape[1:]):
        rows = [rows[start : start + size] for start in range(0, len(rows), size)]
    return rows


def mesh_array(self: Mesh, dtype: Any = None, copy: bool | None = None) -> Any:
    import numpy  # Only NumPy calls this.

    return numpy.array(self.tolist(), dtype=dtype or numpy.int64, copy=copy)


def mesh_contains(self: Mesh, id: int) -> bool:
    return self.contains(id)


def mesh_eq(self: Mesh, other: Any) -> bool:
    return type(other) is type(self) and self.equal(other)


def mesh_hash(self: Mesh) -> int:
    return hash((self.name, *self.shape))


def mesh_summary(self: Mesh) -> str:
    return ",".join(f"{self.axis_name(index)}={size}" for index, size in enumerate(self.shape))


def model_summary(self: Model) -> str:
    return self.name


def model_reduce(self: Model) -> tuple[Any, ...]:
    return _origin.load_again, (self._calls, _origin.sizes_of(self))


def topology_summary(self: Topology) -> str:
    return f"machines={self.machine_count} devices={self.device_count}"


def plan_summary(self: Plan) -> str:
    verdict = "fits" if self.fits else f"does not fit ({self.reason})"
    return f"{verdict} tp={self.tp} pp={self.pp} dp={self.dp} context={self.context}"


def recommendation_summary(self: Recommendation) -> str:
    first = [f"{self.plan(index).nodes} x {self.instance(index)}" for index in range(min(self.count, 3))]
    return ", ".join(first + ["..."] * (self.count > 3)) or "nothing fits"


def recommendation_iter(self: Recommendation) -> Iterator[Choice]:
    return iter(self.choices)


def recommendation_getitem(self: Recommendation, index: int) -> Choice:
    return self.choices[index]


def suggestion_summary(self: Suggestion) -> str:
    first = [f"{choice.model} {choice.quant}" for choice in self.choices[:3]]
    return ", ".join(first + ["..."] * (self.count > 3)) or "nothing runs"


def suggestion_iter(self: Suggestion) -> Iterator[SuggestedModel]:
    return iter(self.choices)


def suggestion_getitem(self: Suggestion, index: int) -> SuggestedModel:
    return self.choices[index]
