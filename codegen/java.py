"""Writes the jar's generated sources under the folder of a stamp file: java.py STAMP DEPFILE."""

import shutil
import sys
from pathlib import Path

import api
import facade
import java_calls
import java_records
from api import Option, camel
from headers import Enum
from java_source import JSON_VALUE, MODEL, block, identifier, javadoc, overrides, to_map

# The Java types that each type of option takes, and how each becomes the flag's text.
AS_TEXT = "String.valueOf(value)"
SETTERS = {
    "switch": {"boolean": AS_TEXT},
    "integer": {"long": AS_TEXT},
    "real": {"double": AS_TEXT},
    "tokens": {"long": AS_TEXT, "String": "value"},
    "size": {"long": 'value + "B"', "String": "value"},
    "text": {"String": "value"},
    "list": {"String": "value"},
}


def calls(owner: str) -> list[str]:
    return [line for function in MODEL.members(owner) for line in java_calls.members(function)]


def object_methods(owner: str) -> list[str]:
    name, parts = camel(owner), []
    for getter in facade.printed_getters(MODEL, owner):
        value = f"{identifier(getter.name)}()"
        value = f"Arrays.toString({value})" if getter.outputs[0].kind == "ints" else value
        parts.append(f'{identifier(getter.name)}=" + {value} + "')
    methods = {"String summary()": f'"{", ".join(parts)}"'} if parts else {}
    if any(function.name == "equal" for function in MODEL.members(owner)):
        methods["public boolean equals(Object other)"] = f"this == other || other instanceof {name} that && equal(that)"
        methods["public int hashCode()"] = "summary().hashCode()"
    return overrides(methods)


def handle_source(owner: str) -> list[str]:
    name = camel(owner)
    body = block(f"{name}(long pointer)", [f"super(pointer, Raw::accelplan_{owner}_free);"]) + calls(owner)
    for field in facade.record_fields(MODEL, owner):
        head = f"public {java_records.json_type(field.shape)} {identifier(field.name)}()"
        body += ["", *javadoc(field.doc), *block(head, [f"return describe().{identifier(field.name)}();"])]
    body += to_map("Json.toMap(Json.parse(toJson()))") * facade.has_json(MODEL, owner) + object_methods(owner)
    return [*javadoc(MODEL.handles[owner].doc), *block(f"public final class {name} extends Handle", body)]


def constants_source(name: str, doc: str, constants: dict[str, str], members: list[str]) -> list[str]:
    """A class of constants. It is no enum, since a new value would break a switch that named all the others."""
    body = [f'public static final {name} {key} = new {name}("{key}", {value});' for key, value in constants.items()]
    body += [
        f"private static final List<{name}> VALUES = List.of({', '.join(constants)});",
        "private final String name;",
        *javadoc("Every value that this release has."),
        *block(f"public static List<{name}> values()", ["return VALUES;"]),
        *overrides({"public String toString()": "name"}),
    ]
    return [*javadoc(doc), *block(f"public final class {name}", body + members)]


def enum_source(enum: Enum) -> list[str]:
    name = camel(enum.name)
    cases = [f"case {number} -> {key};" for key, number in enum.values.items()]
    cases.append(f'default -> throw new IllegalArgumentException("no {name} has the number " + number);')
    members = [
        "private final int number;",
        *block(f"private {name}(String name, int number)", ["this.name = name;", "this.number = number;"]),
        *javadoc("Its number in the C interface, which never changes."),
        *block("public int number()", ["return number;"]),
        JSON_VALUE,
        *block("String jsonName()", ["return name.toLowerCase(Locale.ROOT);"]),
        *javadoc("The value with this number."),
        *block(
            f"public static {name} of(long number)", [*block("return switch (Math.toIntExact(number))", cases), ";"]
        ),
    ]
    return constants_source(name, enum.doc, {k: str(n) for k, n in enum.values.items()}, members + calls(enum.name))


def choice_source(option: Option) -> list[str]:
    members = [
        "private final String label;",
        *block(f"private {option.enum}(String name, String label)", ["this.name = name;", "this.label = label;"]),
        *javadoc("As the command line spells it."),
        JSON_VALUE,
        *block("public String label()", ["return label;"]),
    ]
    constants = {choice.upper().replace("-", "_"): f'"{choice}"' for choice in option.choices}
    return constants_source(option.enum, option.doc, constants, members)


def option_set_source(name: str, doc: str) -> list[str]:
    methods = {
        f"public {name} flag(String name, String text)": ("Sets an option by its flag's name.", "name, text"),
        f"public {name} flags(Map<String, String> flags)": ("Sets several, such as those of a remedy.", "flags"),
    }
    for option in MODEL.options_of(name):
        setters = {option.enum: "value.label()"} if option.choices else SETTERS[option.type]
        for java_type, text in setters.items():
            head = f"public {name} {identifier(option.name)}({java_type} value)"
            methods[head] = option.doc + " Each call adds one." * (option.type == "list"), f'"{option.name}", {text}'
    if MODEL.has_draft(name):
        methods[f"public {name} draftModel(Model model)"] = "A draft that is loaded already, and stays open.", "model"
    body = [
        "final Settings settings;",
        *javadoc("Every option at its default."),
        *block(f"public {name}()", ["this(Settings.NONE);"]),
        *block(f"{name}(Settings settings)", ["this.settings = settings;"]),
        *block(f"static Lease lease({name} given)", ["return given == null ? Lease.NONE : given.settings.lease();"]),
    ]
    for head, (method_doc, setting) in methods.items():
        body += ["", *javadoc(method_doc), *block(head, [f"return new {name}(settings.with({setting}));"])]
    body += overrides(
        {
            "public boolean equals(Object other)": f"other instanceof {name} that && settings.equals(that.settings)",
            "public int hashCode()": "settings.hashCode()",
            "public String toString()": f'"{name}" + settings.entries()',
        }
    )
    doc += " Immutable: each method gives a changed copy. The values are checked by the call that uses them."
    return [*javadoc(doc), *block(f"public final class {name}", body)]


def sources() -> dict[str, list[str]]:
    functions = block("public final class Accelplan", ["private Accelplan() {}", *calls("")])
    return {
        "Accelplan": [*javadoc("The functions that belong to no object."), *functions],
        **{name: option_set_source(name, doc) for name, doc in api.OPTION_SETS.items()},
        **{name: java_calls.answer_source(name, function) for name, function in facade.answers(MODEL).items()},
        **{bundle.name: java_calls.bundle_source(bundle) for bundle in facade.bundles(MODEL)},
        **{camel(owner): handle_source(owner) for owner in MODEL.handles if owner != "options"},
        **{camel(name): enum_source(enum) for name, enum in MODEL.enums.items()},
        **{option.enum: choice_source(option) for option in MODEL.options if option.choices},
        **{name: java_records.record_source(record) for name, record in MODEL.records.items()},
    }


def main(stamp: str, depfile: str) -> None:
    top = Path(stamp).parent
    shutil.rmtree(top / "org", ignore_errors=True)
    for name, lines in sources().items():
        path = Path("org/accelplan", name + ".java")
        head = ["// Generated by codegen/java.py.", "package org.accelplan;", ""]
        head += ["import java.nio.file.Path;", "import java.util.*;", ""]
        (top / path).parent.mkdir(parents=True, exist_ok=True)
        (top / path).write_text("\n".join([*head, *lines, ""]), encoding="utf-8")
    Path(stamp).touch()
    api.write_depfile(depfile, stamp)


if __name__ == "__main__":
    main(*sys.argv[1:])
