"""Turns the options table into typed values for the core: options.py TABLE OUTPUT"""

import json
import sys
from pathlib import Path
from typing import Any

Option = dict[str, Any]

CPP_TYPES = {"switch": "bool", "real": "double", "duration": "double"} | dict.fromkeys(
    ("integer", "tokens", "count", "size"), "int64_t"
)


def identifier(name: str) -> str:
    return {"auto": "automatic", "switch": "toggle"}.get(name, name.replace("-", "_"))


def member_type(option: Option) -> str:
    if option["type"] == "list":
        return "std::vector<std::string>"
    return f"std::optional<{option.get('enum') or CPP_TYPES.get(option['type'], 'std::string')}>"


def core(options: list[Option]) -> list[str]:
    lines = ["#pragma once", '#include "options/spec.hpp"', "namespace accelplan {"]
    for enum, choices in {o["enum"]: o["choices"] for o in options if "enum" in o}.items():
        lines += [
            f"enum class {enum} : uint8_t {{{', '.join(map(identifier, choices))}}};",
            f"inline constexpr std::string_view k{enum}Names[] = {{{', '.join(map(json.dumps, choices))}}};",
            f"constexpr std::string_view name_of({enum} value) {{ return k{enum}Names[static_cast<size_t>(value)]; }}",
        ]
    lines += [
        "struct Options : OpenedOptions {",
        *(f"{member_type(o)} {identifier(o['name'])};" for o in options),
        "};",
    ]
    lines.append("inline constexpr OptionSpec kOptionSpecs[] = {")
    for o in options:
        choices = f"k{o['enum']}Names" if "enum" in o else "{}"
        scopes = ", ".join(f"OptionScope::{scope}" for scope in o["scopes"])
        lines.append(
            f'{{"{o["name"]}", {{{scopes}}}, OptionType::{identifier(o["type"])}, '
            f"{o.get('min', 0)}, {o.get('max', 0)}, {choices}}},"
        )
    lines += ["};", "template <typename O, typename Visit> void for_each_option(O &options, const Visit &visit) {"]
    lines += [f"visit(kOptionSpecs[{i}], options.{identifier(o['name'])});" for i, o in enumerate(options)]
    lines += ["}", "inline void copy_options(OptionScopes scopes, const Options &from, Options &to) {"]
    for i, name in enumerate(identifier(o["name"]) for o in options):
        lines.append(f"if (kOptionSpecs[{i}].scopes.has_any(scopes)) to.{name} = from.{name};")
    return [*lines, "}", "}"]


def main(table: str, output: str) -> None:
    options = json.loads(Path(table).read_text(encoding="utf-8"))["options"]
    Path(output).write_text("\n".join(core(options)) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main(*sys.argv[1:])
