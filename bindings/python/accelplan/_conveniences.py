"""Calls that take models, hardware and meshes as people write them."""

from __future__ import annotations

import itertools
import os
from collections.abc import Collection, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from . import _raw
from ._api import (
    Catalog,
    Check,
    CheckBuilder,
    Cluster,
    Mesh,
    Model,
    Plan,
    Recommendation,
    Suggestion,
    Topology,
    TopologyBuilder,
    visibility_variable,
)
from ._enums import Status
from ._errors import Error, failure
from ._options import native_options, texts

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from ._option_types import Options

    Source = str | os.PathLike[str]
    ModelSource = Model | Source | Mapping[str, Any]

LISTING_ENDINGS = (".conf", ".csv", ".json", ".log", ".out", ".txt", ".xml", ".yaml", ".yml")


def json_value(value: Any) -> Any:
    if isinstance(value, Mapping):
        return dict(value)
    if hasattr(value, "tolist"):  # NumPy's numbers and arrays
        return value.tolist()
    raise TypeError(f"a config holds what JSON can, and no {type(value).__name__}")


def model(source: ModelSource) -> Model:
    """A preset, a bare size, a path, `org/name` in the Hugging Face cache, `ollama://name`, or a config as a dict."""
    if isinstance(source, Model):
        return source
    if isinstance(source, Mapping):
        import json

        return Model.from_buffer(json.dumps(source, default=json_value, indent=2), "config")
    return Model.from_spec(source) if isinstance(source, str) else Model.from_path(source)


def add_view(builder: TopologyBuilder, view: Source) -> TopologyBuilder:
    if view == "local":
        return builder.add_local()
    if view == "cpu":
        return builder.add_local_host()
    if isinstance(view, str):
        try:
            return builder.add_name(view)
        except Error:
            if not (os.path.exists(view) or view.startswith(("/", ".", "~")) or view.endswith(LISTING_ENDINGS)):
                raise
    return builder.add_path(view)


def topology(*views: Source, catalog: Catalog | None = None) -> Topology:
    """Hardware by name, from a file, "cpu", or "local", which is the default. Several views of it are merged."""
    builder = TopologyBuilder(catalog)
    for view in views or ["local"]:
        add_view(builder, view)
    return builder.build()


def own_visibility() -> list[str]:
    names = itertools.takewhile(bool, map(visibility_variable, itertools.count()))
    return [f"{name}={os.environ[name]}" for name in names if name and name in os.environ]


def described_topology(on: Source | Sequence[Source], catalog: Catalog | None, options: Options) -> Topology:
    """For "local", it adds this process's visibility variables to the options."""
    views = on if isinstance(on, Sequence) and not isinstance(on, str) else [on]
    if "local" in views or not views:
        options["env"] = own_visibility() + texts("env", "list", options.get("env") or [])
    return topology(*views, catalog=catalog)


load_model = model


def plan(
    model: ModelSource,
    on: Topology | Cluster | Source | Sequence[Source] = "local",
    *,
    catalog: Catalog | None = None,
    **options: Unpack[Options],
) -> Plan:
    """Plans a model on some hardware. For "local", this process's visibility variables apply."""
    if type(model) is not Model:
        model = load_model(model)
    if type(on) is not Topology:
        if isinstance(on, Cluster):
            return Plan.from_cluster(model, on, **options)
        if not isinstance(on, Topology):
            on = described_topology(on, catalog, options)
    # As Plan(model, on, **options), whose two more calls would take a fifth of what Python adds to a plan.
    made = Plan.__new__(Plan)
    made._handle = _raw.accelplan_plan_create(model, on, native_options(options))
    return made


def check(
    command: str | Sequence[str],
    on: Topology | Source | Sequence[Source] = "local",
    *,
    model: ModelSource | None = None,
    catalog: Catalog | None = None,
    **options: Unpack[Options],
) -> Check:
    """Whether a command fits, given as a shell's text or as its words. `model` stands for the one that it names."""
    hardware = on if isinstance(on, Topology) else described_topology(on, catalog, options)
    if isinstance(command, str):
        read = Check.from_buffer(command, catalog=catalog, label="command.sh", **options)
    else:
        read = Check.from_command(command, **options)
    builder = CheckBuilder().add_check(read)
    for job in range(read.job_count):
        source = read.model(job) if model is None else model
        builder.plan_job(job, model=None if source is None else load_model(source), topology=hardware, **options)
    return builder.build()


def recommend(model: ModelSource, *, catalog: Catalog | None = None, **options: Unpack[Options]) -> Recommendation:
    """The instances on which a model fits, cheapest first."""
    return Recommendation(load_model(model), catalog, **options)


def suggest(
    on: Topology | Source | Sequence[Source] = "local", *, catalog: Catalog | None = None, **options: Unpack[Options]
) -> Suggestion:
    """The well-known models that some hardware runs, the largest first."""
    hardware = on if isinstance(on, Topology) else described_topology(on, catalog, options)
    return Suggestion(hardware, **options)


def is_row(item: object) -> bool:
    return isinstance(item, Sequence) and not isinstance(item, str | bytes)


def mesh(layout: Any, axis_names: Collection[str] = (), *, name: str | None = None) -> Mesh:
    """A mesh from device ids in nested lists or a NumPy array, such as `[[0, 1], [2, 3]]`."""
    if hasattr(layout, "tolist"):
        layout = layout.tolist()
    if not is_row(layout):
        raise TypeError(f"expected nested lists or an array, not {type(layout).__name__}; see Mesh.from_text")
    sizes: list[int] = []
    level = [layout]
    while any(map(is_row, level)):
        if len(sizes) == 64 or not all(is_row(row) and len(row) == len(level[0]) for row in level):
            raise failure(Status.INVALID_ARGUMENT, "bad_shape", f"the rows at depth {len(sizes)} do not form a grid")
        sizes.append(len(level[0]))
        level = [item.tolist() if hasattr(item, "tolist") else item for row in level for item in row]
    return Mesh(sizes if layout else [], level, name=name, axis_names=axis_names)
