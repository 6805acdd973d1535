"""The Go package's handles, functions, enums and errors."""

import re

import facade
from go_source import MODEL, comment, constant, exported, field, local, name_of, struct, type_name
from headers import Enum, Function, Handle, Value

TYPES = {"bool": "bool", "int32": "int32", "int64": "int64", "double": "float64", "bytes": "[]byte", "ints": "[]int64"}
TYPES |= {"text": "string", "path": "string", "owned_text": "string", "texts": "[]string"}
RAW_TYPES = {"handle": "uintptr", "enum": "int32", "bool": "int32", "text": "*byte", "owned_text": "*byte"}
HANDLE = """{doc}
type {name} struct{{ owned *handle }}

func (x *{name}) handle() *handle {{
if x == nil {{
return nil
}}
return x.owned
}}

// Close releases its memory, once any calls that are using it have returned. Closing again does nothing.
func (x *{name}) Close() error {{ return x.handle().close() }}

// String gives a one-line summary.
func (x {name}) String() string {{
if !x.owned.acquire() {{
return "{name}(closed)"
}}
defer x.owned.release()
{summary}
}}

// GoString is String, for the verb %#v.
func (x {name}) GoString() string {{ return x.String() }}
"""
MARSHAL = """// MarshalJSON gives what [{name}.JSON] does.
func (x {name}) MarshalJSON() ([]byte, error) {{
text, err := x.JSON()
return []byte(text), err
}}
"""
ENUM = """{doc}
type {name} int32

// The values of [{name}].
const (
{constants}
)

var {names} = map[{name}]string{{
{rows}
}}

func (x {name}) String() string {{ return nameOf(x, {names}, "{name}") }}

// MarshalText gives its name.
func (x {name}) MarshalText() ([]byte, error) {{ return []byte(x.String()), nil }}

// UnmarshalText takes its name.
func (x *{name}) UnmarshalText(name []byte) error {{ return setByName(x, {names}, "{name}", string(name)) }}
"""


def type_of(value: Value) -> str:
    if value.target:
        return value.option_set or "*" * (value.kind == "handle") + exported(value.target)
    return TYPES[value.kind]


def converted(value: Value, raw: str) -> str:
    """Go's form of an output."""
    target = exported(value.target)
    forms = {
        "handle": f"&{target}{{newHandle({raw}, accelplan_{value.target}_free)}}",
        "enum": f"{target}({raw})",
        "bool": f"{raw} > 0",
        "text": f"lent({raw})",
        "owned_text": f"owned({raw})",
        "ints": f"{local(value.name)}Buffer.items()",
    }
    return forms.get(value.kind, raw)


def is_known(value: Value, raw: str) -> str:
    return f"{raw} != {'nil' if value.kind == 'text' else '-1'}"


def function_comment(function: Function, name: str) -> str:
    notes = []
    for value in facade.arguments(function):
        absent = {"handle": "nil", "text": '""', "path": '""'}.get(value.kind, "None")
        optional = " (optional)" * value.nullable
        doc = re.sub(r"NULL|-1\b", absent, value.doc) if value.nullable else value.doc
        if value.target != "options" and (value.doc or optional) and value not in facade.bundled(function):
            notes.append(f"{local(value.name)}{optional}: {doc}".rstrip(": "))
    return comment("\n\n".join([function.doc, *notes]), name, "not ok")


def passed(value: Value, name: str) -> str:
    if value.target == "options":
        return f"c.configure{value.option_set}(&{name})"
    if value.kind == "handle" and value.nullable:
        return f"c.shareIf({name} != nil, {name}.handle())"
    if value.kind == "handle":
        return f"c.{'lock' if MODEL.is_for_one_thread(value.target) else 'share'}({name}.handle())"
    text = f"c.{'optionalText' if value.nullable else 'text'}({name})"
    forms = {"enum": f"int32({name})", "bool": f"flag({name})", "texts": f"c.texts({name}...)"}
    copy = f"detached({name})"
    return {**forms, "text": text, "path": text, "ints": copy, "bytes": copy}.get(value.kind, name)


def answer_struct(name: str, function: Function) -> list[str]:
    fields = [field(value.name, "*" * value.nullable + type_of(value), value.doc) for value in function.outputs]
    return struct(name, facade.answer_doc(function), fields)


def bundle_struct(bundle: facade.Bundle) -> list[str]:
    fields = [field(value.name, type_of(value), facade.setting_doc(value), True) for value in bundle.values]
    return struct(bundle.name, bundle.doc + " A field with its zero value is left out.", fields)


def answer(function: Function) -> tuple[list[str], list[str]]:
    """The named results, and their values."""
    raws = [f"out.{exported(value.name)}" if function.can_fail else "out" for value in function.outputs]
    if len(raws) > 1:
        name, fields = facade.answer_name(function), ""
        for value, raw in zip(function.outputs, raws, strict=True):
            own = converted(value, raw)
            own = f"known({own}, {is_known(value, raw)})" if value.nullable else own
            fields += f"\n{exported(value.name)}: {own},"
        return [f"result {name}"], [f"{name}{{{fields}\n}}"]
    results, values = [], []
    for value, raw in zip(function.outputs, raws, strict=True):
        is_free = value.name not in ("", "json", *(given.name for given in function.inputs))
        results += [f"{local(value.name) if is_free else 'result'} {type_of(value)}", *["ok bool"] * value.nullable]
        values += [converted(value, raw), *[is_known(value, raw)] * value.nullable]
    return results, values


def fallible_body(function: Function, arguments: list[str], results: int) -> list[str]:
    arrays = [f"{local(value.name)}Buffer" for value in function.outputs if value.kind == "ints"]
    expected = "count" if any(value.name == "count" for value in function.inputs) else "0"
    fields = [
        f"{exported(value.name)} {RAW_TYPES.get(value.kind) or TYPES[value.kind]}"
        for value in function.outputs
        if value.kind != "ints"
    ]
    for value in function.outputs:
        arguments.append(f"{local(value.name)}Buffer" if value.kind == "ints" else f"&out.{exported(value.name)}")
    call = f"{function.c_name}({', '.join(arguments)}, &out.failure)"
    failure = "err = takeError(status, out.failure)\nreturn" if results else "return takeError(status, out.failure)"
    checked = f"if status := {call}; status != 0 {{\n{failure}\n}}"
    if arrays:
        checked = f"for again := true; again; again = {' || '.join(f'{a}.grew()' for a in arrays)} {{\n{checked}\n}}"
    return [
        f"var out struct {{{'; '.join([*fields, 'failure uintptr'])}}}",
        *(f"{array} := newBuffer({expected})" for array in arrays),
        checked,
    ]


def function_source(function: Function) -> list[str]:
    bundled = facade.bundled(function)
    names = [local(value.name) for value in function.inputs]
    receiver = ""
    if function.is_method:
        names[0] = "x"
        receiver = f"(x {type_of(function.inputs[0])}) "
    pairs = list(zip(function.inputs, names, strict=True))
    declared = [f"{name} {type_of(value)}" for value, name in pairs[function.is_method :] if value not in bundled]
    parameters = ", ".join(declared + ([f"options {facade.BUNDLES[function.c_name]}"] if bundled else []))
    results, values = answer(function)

    body, arguments = [], []
    for value, name in pairs:
        argument = passed(value, f"options.{exported(value.name)}" if value in bundled else name)
        if value in bundled and value.nullable and value.kind == "int64":
            argument = f"zeroAsNone({argument})"
        if argument.startswith("c."):
            body.append(f"{name}Raw := {argument}")
            argument = f"{name}Raw"
        arguments.append(argument)
    if body:
        body = ["var c call", "defer c.finish()", *body]
        body += ["if err = c.err; err != nil {\nreturn\n}"] * function.can_fail
    if function.can_fail:
        body += fallible_body(function, arguments, len(results))
        results, values = [*results, "err error"], [*values, "nil"]
    else:
        body.append(f"out := {function.c_name}({', '.join(arguments)})")
    returned = results[0].split()[1] if len(results) == 1 and not function.can_fail else f"({', '.join(results)})"

    name = name_of(function)
    lines = [function_comment(function, name)]
    lines += [f"func {receiver}{name}({parameters}) {returned} {{", *body, f"return {', '.join(values)}", "}\n"]
    if function.schema:
        record, typed = type_name(MODEL.schema_titles[function.schema]), "Describe" + name.removesuffix("JSON")
        call = f"{'x.' * function.is_method}{name}({', '.join(names[function.is_method :])})"
        lines += [function_comment(function, typed)]
        lines += [f"func {receiver}{typed}({parameters}) (*{record}, error) {{\nreturn decode[{record}]({call})\n}}\n"]
    return lines


def members(owner: str) -> list[str]:
    return [line for function in MODEL.members(owner) for line in function_source(function)]


def handle_source(handle: Handle) -> list[str]:
    name = exported(handle.name)
    getters = facade.printed_getters(MODEL, handle.name)
    lines = [f"{local(f.name)}{', _' * f.can_fail} := x.{name_of(f)}()" for f in getters]
    layout = " ".join(f"{f.name}=%v" for f in getters)
    values = ", ".join(local(f.name) for f in getters)
    lines.append(f'return fmt.Sprintf("{name}({layout})", {values})' if getters else f'return "{name}"')
    return [
        HANDLE.format(name=name, doc=comment(handle.doc, name), summary="\n".join(lines)),
        *[MARSHAL.format(name=name)] * facade.has_json(MODEL, handle.name),
        *members(handle.name),
    ]


def enum_source(enum: Enum) -> list[str]:
    name = exported(enum.name)
    constants = "\n".join(f"{constant(enum.name, key)} {name} = {number}" for key, number in enum.values.items())
    rows = "\n".join(f'{constant(enum.name, key)}: "{key.lower()}",' for key in enum.values)
    doc, names = comment(enum.doc, name), local(f"{enum.name}_names")
    return [ENUM.format(doc=doc, name=name, constants=constants, names=names, rows=rows), *members(enum.name)]


def error_targets() -> list[str]:
    def target(word: str, match: str) -> str:
        return f'Err{exported(word)} error = &Error{{{match}, Message: "{word.replace("_", " ")}"}}'

    statuses = [key.lower() for key in MODEL.enums["status"].values if key != "OK"]
    return [
        "// Targets for errors.Is, one for each status.\nvar (",
        *(target(status, f"Status: {constant('status', status)}") for status in statuses),
        ")\n\n// Targets for errors.Is, one for each reason that a call's comment names.\nvar (",
        *(target(reason, f'Reason: "{reason}"') for reason in MODEL.reasons if reason not in statuses),
        ")\n",
    ]


def source() -> list[str]:
    handles = [handle for handle in MODEL.handles.values() if handle.name != "options"]
    return [
        'import "fmt"\n',
        *error_targets(),
        *members(""),
        *(line for each in facade.answers(MODEL).items() for line in answer_struct(*each)),
        *(line for bundle in facade.bundles(MODEL) for line in bundle_struct(bundle)),
        *(line for enum in MODEL.enums.values() for line in enum_source(enum)),
        *(line for handle in handles for line in handle_source(handle)),
    ]
