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
from java_source import MODEL, block, identifier, javadoc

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
    return [line for head, value in methods.items() for line in ("", "@Override", *block(head, [f"return {value};"]))]


def handle_source(owner: str) -> list[str]:
    name = camel(owner)
    body = block(f"{name}(long pointer)", [f"super(pointer, Raw::accelplan_{owner}_free);"]) + calls(owner)
    for field in facade.record_fields(MODEL, owner):
        head = f"public {java_records.json_type(field.shape)} {identifier(field.name)}()"
        body += ["", *javadoc(field.doc), *block(head, [f"return describe().{identifier(field.name)}();"])]
    body += object_methods(owner)
    return [*javadoc(MODEL.handles[owner].doc), *block(f"public final class {name} extends Handle", body)]


def enum_source(enum: Enum) -> list[str]:
    name = camel(enum.name)
    cases = [f"case {number} -> {key};" for key, number in enum.values.items()]
    cases.append(f'default -> throw new IllegalArgumentException("no {name} has the number " + number);')
    body = [
        ", ".join(f"{key}({number})" for key, number in enum.values.items()) + ";",
        "private final int number;",
        *block(f"{name}(int number)", ["this.number = number;"]),
        *javadoc("Its number in the C interface, which never changes."),
        *block("public int number()", ["return number;"]),
        *javadoc("The value with this number."),
        *block(
            f"public static {name} of(long number)", [*block("return switch (Math.toIntExact(number))", cases), ";"]
        ),
    ]
    return [*javadoc(enum.doc), *block(f"public enum {name}", body + calls(enum.name))]


def choice_source(option: Option) -> list[str]:
    body = [
        ", ".join(f'{choice.upper().replace("-", "_")}("{choice}")' for choice in option.choices) + ";",
        "final String text;",
        *block(f"{option.enum}(String text)", ["this.text = text;"]),
    ]
    return [*javadoc(option.doc), *block(f"public enum {option.enum}", body)]


def options_builder_source() -> list[str]:
    entries = "List<Map.Entry<String, String>>"
    body = [
        f"private final {entries} settings;",
        *block(f"OptionsBuilder({entries} settings)", ["this.settings = new ArrayList<>(settings);"]),
        *javadoc('Sets an option as the command line would, such as "kv-dtype" to "fp8".'),
        *block(
            "public OptionsBuilder set(String flag, String text)",
            ["settings.add(Map.entry(flag, text));", "return this;"],
        ),
        *javadoc("The options so far."),
        *block("public Options build()", ["return new Options(settings);"]),
    ]
    for option in MODEL.options:
        setters = {option.enum: "value.text"} if option.choices else SETTERS[option.type]
        for java_type, text in setters.items():
            head = f"public OptionsBuilder {identifier(option.name)}({java_type} value)"
            body += ["", *javadoc(option.doc), *block(head, [f'return set("{option.name}", {text});'])]
    return [*javadoc("Collects options. One thread at a time."), *block("public final class OptionsBuilder", body)]


def sources() -> dict[str, list[str]]:
    functions = block("public final class Accelplan", ["private Accelplan() {}", *calls("")])
    return {
        "Accelplan": [*javadoc("The functions that belong to no object."), *functions],
        "OptionsBuilder": options_builder_source(),
        "Decoders": java_records.decoders_source(),
        **{camel(owner): handle_source(owner) for owner in MODEL.handles if owner != "options"},
        **{camel(name): enum_source(enum) for name, enum in MODEL.enums.items()},
        **{option.enum: choice_source(option) for option in MODEL.options if option.choices},
        **{f"records/{name}": java_records.record_source(record) for name, record in MODEL.records.items()},
    }


def main(stamp: str, depfile: str) -> None:
    top = Path(stamp).parent
    shutil.rmtree(top / "org", ignore_errors=True)
    for name, lines in sources().items():
        path = Path("org/accelplan", name + ".java")
        head = ["// Generated by codegen/java.py.", f"package {'.'.join(path.parent.parts)};", ""]
        head += ["import java.nio.file.Path;", "import java.util.*;", ""]
        (top / path).parent.mkdir(parents=True, exist_ok=True)
        (top / path).write_text("\n".join([*head, *lines, ""]), encoding="utf-8")
    Path(stamp).touch()
    api.write_depfile(depfile, stamp)


if __name__ == "__main__":
    main(*sys.argv[1:])
