"""The Java methods of one C function."""

import facade
from api import camel
from headers import Function, Value
from java_source import MODEL, OPTIONALS, block, identifier, javadoc, optional, overrides, to_map

TYPES = {
    "bool": "boolean",
    "int32": "int",
    "int64": "long",
    "double": "double",
    "path": "Path",
    "bytes": "byte[]",
    "ints": "long[]",
    "texts": "List<String>",
}
DEFAULTS = {"bool": "false", "ints": "new long[0]", "texts": "List.<String>of()"}
CELLS = {"double": "new double[1]", "text": "new byte[1][]", "owned_text": "new byte[1][]"}


def plain_type(value: Value) -> str:
    return value.option_set or camel(value.target) or TYPES.get(value.kind, "String")


def is_optional_number(value: Value) -> bool:
    return value.nullable and plain_type(value) in OPTIONALS


def input_type(value: Value) -> str:
    return optional(plain_type(value)) if is_optional_number(value) else plain_type(value)


def output_type(value: Value) -> str:
    return optional(plain_type(value)) if value.nullable else plain_type(value)


def default(value: Value) -> str:
    return f"{input_type(value)}.empty()" if is_optional_number(value) else DEFAULTS.get(value.kind, "null")


def is_optional_list(function: Function, value: Value) -> bool:
    # A mesh that is given no ids numbers its devices itself.
    is_mesh_ids = (function.c_name, value.name) == ("accelplan_mesh_create", "ids")
    return is_mesh_ids or (value.kind in ("ints", "texts") and facade.has_default(function, value))


def passed(function: Function, value: Value, name: str) -> str:
    if is_optional_list(function, value) or is_optional_number(value):
        name = f"({name} == null ? {default(value)} : {name})"
    if value.kind == "handle":
        return f"{identifier(value.name)}Lease.pointer"
    if value.kind == "enum":
        return f"{name}.number()"
    if value.kind == "texts":
        return f'Values.bytes(Objects.requireNonNull({name}, "{identifier(value.name)}"))'
    if value.kind in ("text", "path"):
        return f"Values.bytes({name})"
    if value.kind in ("ints", "bytes"):
        return f'Objects.requireNonNull({name}, "{identifier(value.name)}")'
    return f"{name}.orElse(-1)" if is_optional_number(value) else name


def received(value: Value, raw: str, in_cell: bool) -> str:
    name = plain_type(value)
    if is_optional_number(value):
        return f"Values.known{name.title()}({raw})"
    if name == "String":
        return f"Optional.ofNullable(Values.text({raw}))" if value.nullable else f"Values.text({raw})"
    forms = {"handle": f"new {name}({raw})", "enum": f"{name}.of({raw})"}
    return (forms | ({"bool": f"{raw} != 0", "int32": f"(int) {raw}"} if in_cell else {})).get(value.kind, raw)


def is_chained(function: Function) -> bool:
    return not function.outputs and facade.is_builder(function.owner)


def return_type(function: Function) -> str:
    if len(function.outputs) > 1:
        return facade.answer_name(function)
    if is_chained(function):
        return camel(function.owner)
    return output_type(function.outputs[0]) if function.outputs else "void"


def statements(function: Function, inputs: list[str]) -> list[str]:
    if not function.can_fail:
        return [f"return {received(function.outputs[0], f'Raw.{function.c_name}({comma(inputs)})', False)};"]
    lines, results, array = [], [], ""
    for value in function.outputs:
        cell = f"out{camel(value.name)}"
        if value.kind == "ints":
            array = cell
        else:
            lines.append(f"var {cell} = {CELLS.get(value.kind, 'new long[1]')};")
        inputs = [*inputs, "counted" if value.kind == "ints" else cell]
        results.append(cell if value.kind == "ints" else received(value, f"{cell}[0]", True))
    call = f"Raw.{function.c_name}({comma(inputs)})"
    lines.append(f"var {array} = Values.filled(counted -> {call});" if array else f"AccelplanException.check({call});")
    if len(results) > 1:
        results = [f"new {facade.answer_name(function)}({comma(results)})"]
    return lines + [f"return {result};" for result in (["this"] if is_chained(function) else results)]


def comma(items: list[str]) -> str:
    return ", ".join(items)


def body(function: Function) -> list[str]:
    bundled = facade.bundled(function)
    names = ["options." * (value in bundled) + identifier(value.name) for value in facade.arguments(function)]
    names = ["this"] * function.is_method + names
    inputs = list(zip(function.inputs, names, strict=True))
    lines = statements(function, [passed(function, value, name) for value, name in inputs])
    leases = [
        f"Lease {identifier(value.name)}Lease = {value.option_set or 'Handle'}.lease({name})"
        for value, name in inputs
        if value.kind == "handle"
    ]
    return block(f"try ({'; '.join(leases)})", lines) if leases else lines


def overloads(function: Function, name: str, returns: str, lines: list[str]) -> list[str]:
    """The method, and one without the arguments that have defaults."""
    every = facade.arguments(function)
    needed = tuple(value for value in every if not facade.has_default(function, value))
    locks = facade.needs_lock(MODEL, function)

    def method(values: tuple[Value, ...], lines: list[str], *more: str) -> list[str]:
        parameters = comma([*(f"{input_type(value)} {identifier(value.name)}" for value in values), *more])
        docs = {identifier(v.name): f"{'Optional. ' * v.nullable}{v.doc}" for v in values}
        modifiers = "public " + "static " * (not function.is_method) + "synchronized " * locks
        return ["", *javadoc(function.doc, docs), *block(f"{modifiers}{returns} {name}({parameters})", lines)]

    if needed == every:
        return method(every, lines)
    if bundle := facade.BUNDLES.get(function.c_name):
        call = f"{name}({comma([*(identifier(value.name) for value in needed), f'new {bundle}()'])});"
        return method(needed, lines, f"{bundle} options") + method(needed, ["return " * (returns != "void") + call])
    call = f"{name}({comma([identifier(value.name) if value in needed else default(value) for value in every])});"
    return method(every, lines) + method(needed, ["return " * (returns != "void") + call])


def record_method(function: Function) -> list[str]:
    title, name = MODEL.schema_titles[function.schema], identifier(facade.record_method_name(function))
    text = f"{identifier(function.name)}({comma([identifier(value.name) for value in facade.arguments(function)])})"
    record = f"new {title}(Json.parse({text}))"
    if not facade.keeps_record(MODEL, function):
        return overloads(function, name, title, [f"return {record};"])
    kept = ["Handle.lease(this).close();", *block("if (record == null)", [f"record = {record};"]), "return record;"]
    return ["", f"private volatile {title} record;", *overloads(function, name, title, kept)]


def members(function: Function) -> list[str]:
    lines = overloads(function, identifier(facade.member_name(MODEL, function)), return_type(function), body(function))
    return lines + (record_method(function) if function.schema else [])


def answer_source(name: str, function: Function) -> list[str]:
    """A Java record will do, since the outputs of a C function never change."""
    components = comma([f"{output_type(value)} {identifier(value.name)}" for value in function.outputs])
    docs = {identifier(value.name): MODEL.reworded(value.doc, lambda f: f.name, "empty") for value in function.outputs}
    # A record compares and prints an array by its address.
    parts = comma([identifier(value.name) for value in function.outputs])
    by_value = {
        "public boolean equals(Object other)": f"other instanceof {name} it && Arrays.deepEquals(parts(), it.parts())",
        "public int hashCode()": "Arrays.deepHashCode(parts())",
        "public String toString()": f'"{name}" + Arrays.deepToString(parts())',
    }
    members = [*block("private Object[] parts()", [f"return new Object[] {{{parts}}};"]), *overrides(by_value)]
    members *= any(value.kind == "ints" for value in function.outputs)
    if facade.is_plain_data(function):
        keys = comma([f'"{value.name}"' for value in function.outputs])
        values = comma([identifier(value.name) + ".jsonName()" * (value.kind == "enum") for value in function.outputs])
        members += to_map(f"Json.toMap(List.of({keys}), {values})")
    return [
        *javadoc(facade.answer_doc(function), docs),
        *block(f"public record {name}({components})", members),
    ]


def bundle_source(bundle: facade.Bundle) -> list[str]:
    names = {value: identifier(value.name) for value in bundle.values}
    declared = [f"{input_type(value)} {name}" for value, name in names.items()]
    lines = [
        *(f"final {each};" for each in declared),
        *javadoc("None of them."),
        *block(f"public {bundle.name}()", [f"this({comma([default(value) for value in names])});"]),
        *block(f"private {bundle.name}({comma(declared)})", [f"this.{name} = {name};" for name in names.values()]),
    ]
    for value, name in names.items():
        stored = f"{input_type(value)}.of(value)" if is_optional_number(value) else "value"
        java_type = plain_type(value)
        if value.kind == "ints":
            java_type, stored = "long...", "value.clone()"
        made = f"return new {bundle.name}({comma([stored if each == name else each for each in names.values()])});"
        lines += ["", *javadoc(facade.setting_doc(value))]
        lines += block(f"public {bundle.name} {name}({java_type} value)", [made])
    doc = javadoc(bundle.doc + " Immutable: each method gives a changed copy.")
    return [*doc, *block(f"public final class {bundle.name}", lines)]
