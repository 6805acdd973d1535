"""What the facades decide alike."""

import re
from dataclasses import dataclass

from api import Api, camel
from headers import Function, Value
from schemas import Field

# Lists that most calls leave empty.
USUALLY_EMPTY = {"arguments", "required_ids", "required_uuids", "settings", "values", "domains", "axis_names"}
# May be "none", but a call that left out every device count could never succeed.
ALWAYS_GIVEN = {"cuda_count"}
# Calls whose optional inputs travel as one value, in the languages that have no keyword arguments.
BUNDLES = {
    "accelplan_cluster_claim": "ClaimOptions",
    "accelplan_cluster_place": "ClaimOptions",
    "accelplan_topology_place": "PlaceOptions",
}
# Calls whose several outputs have a better name than OwnerCallInfo.
ANSWERS = {"accelplan_cluster_place": "Placement", "accelplan_topology_place": "Placement"}
# The getters whose values a handle prints. Any other handle prints only its type.
PRINTED = {
    "check": ["fits", "job_count"],
    "mesh": ["name", "shape"],
    "model": ["name", "parameters"],
    "plan": ["fits", "tp", "pp", "dp", "nodes", "context"],
    "recommendation": ["count"],
    "selection": ["ids"],
    "suggestion": ["count"],
    "topology": ["machine_count", "device_count"],
    "triton_config": ["is_valid", "model_count"],
}


def printed_getters(model: Api, owner: str) -> list[Function]:
    members = {function.name: function for function in model.members(owner)}
    return [members[name] for name in PRINTED.get(owner, [])]


def has_default(function: Function, value: Value) -> bool:
    if value.name in ALWAYS_GIVEN:
        return False
    if value.kind == "bool":
        return not function.name.startswith("set_")
    return value.nullable or value.name in USUALLY_EMPTY


def arguments(function: Function) -> tuple[Value, ...]:
    """The inputs, less the object that a method is called on."""
    return function.inputs[function.is_method :]


@dataclass(frozen=True)
class Bundle:
    name: str
    values: tuple[Value, ...]
    doc: str


def bundled(function: Function) -> tuple[Value, ...]:
    return tuple(value for value in arguments(function) if function.c_name in BUNDLES and has_default(function, value))


def setting_doc(value: Value) -> str:
    """An input's comment, for a bundle, where it is left out by not being set."""
    return re.sub(r",? or -1[^.]*", "", value.doc)


def first_of_each(model: Api, names: dict[str, str]) -> dict[str, Function]:
    """For each type that calls share, the first of them, whose comments describe it."""
    return {names[each.c_name]: each for each in reversed(model.functions) if each.c_name in names}


def bundles(model: Api) -> list[Bundle]:
    found = []
    for name, function in sorted(first_of_each(model, BUNDLES).items()):
        users = " and ".join(f"{c_name}()" for c_name, bundle in BUNDLES.items() if bundle == name)
        found.append(Bundle(name, bundled(function), f"The optional inputs of {users}."))
    return found


def answer_name(function: Function) -> str:
    """What the type of its several outputs is called."""
    return ANSWERS.get(function.c_name, camel(f"{function.owner}_{function.name}_info"))


def answers(model: Api) -> dict[str, Function]:
    names = {each.c_name: answer_name(each) for each in model.functions if len(each.outputs) > 1}
    return dict(sorted(first_of_each(model, names).items()))


def answer_doc(function: Function) -> str:
    sharers = [c_name for c_name, name in ANSWERS.items() if name == answer_name(function)] or [function.c_name]
    return f"The answer of {' and '.join(f'{c_name}()' for c_name in sharers)}."


def member_name(model: Api, function: Function) -> str:
    """In Python and Java, an enum's `name` is its constant's, and Java's `clone` is Object's."""
    if function.owner in model.enums and function.name == "name":
        return "label"
    return "copy" if function.name == "clone" else function.name


def record_method_name(function: Function) -> str:
    """What the twin of a JSON function that gives a record is called: "instance_to_json" has "describe_instance"."""
    return ("describe_" + function.name.removesuffix("to_json")).rstrip("_")


def is_builder(owner: str) -> bool:
    return owner.endswith("_builder")


def needs_lock(model: Api, function: Function) -> bool:
    return function.is_method and function.owner in model.handles and model.is_for_one_thread(function.owner)


def is_immutable(model: Api, owner: str) -> bool:
    return not any(each.is_method and each.inputs[0].is_changed for each in model.members(owner))


def keeps_record(model: Api, function: Function) -> bool:
    """Whether it describes an object that never changes, so that the record is decoded once."""
    return function.name == "to_json" and not arguments(function) and is_immutable(model, function.owner)


def has_json(model: Api, owner: str) -> bool:
    """Whether one call describes the whole object, which so serializes as that."""
    return any(each.name == "to_json" and not arguments(each) for each in model.members(owner))


def is_plain_data(function: Function) -> bool:
    """Whether its outputs can be serialized."""
    return all(value.kind != "handle" for value in function.outputs)


def record_fields(model: Api, owner: str) -> list[Field]:
    """The fields of an object's record that no typed call gives. The object offers them as its own."""
    members = model.members(owner)
    taken = {"schema", *(function.name for function in members)}
    records = [model.records[model.schema_titles[f.schema]] for f in members if keeps_record(model, f)]
    return [field for record in records for field in record.fields if field.name not in taken]
