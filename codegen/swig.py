"""Writes the per-function part of bindings/accelplan.i: swig.py OUTPUT [DEPFILE]."""

import sys
from pathlib import Path

import api
from headers import Function, Value

# The typemap that each kind of value takes. Every language defines them all.
INPUTS = {
    "handle": "void *HANDLE",
    "enum": "int32_t",
    "bool": "accelplan_bool",
    "int32": "int32_t",
    "int64": "int64_t",
    "double": "double",
    "text": "const char *TEXT",
    "path": "const char *PATH",
    "bytes": "const char *BYTES, int64_t COUNT",
    "ints": "const int64_t *INTS, int64_t COUNT",
    "texts": "const char *const *TEXTS, int64_t COUNT",
}
OUTPUTS = {
    "handle": "void **OUT_HANDLE",
    "enum": "int32_t *OUT_INT32",
    "bool": "accelplan_bool *OUT_BOOL",
    "int32": "int32_t *OUT_INT32",
    "int64": "int64_t *OUT_INT64",
    "double": "double *OUT_DOUBLE",
    "text": "const char **OUT_TEXT",
    "owned_text": "char **OUT_OWNED_TEXT",
    "ints": "int64_t *OUT_INTS, int64_t CAPACITY, int64_t *OUT_COUNT",
}


def declared(value: Value) -> str:
    return ", ".join(f"{c_type} {name}" for c_type, name in value.c_parameters)


def declaration(function: Function) -> list[str]:
    patterns = {declared(value): INPUTS.get(value.kind, "void *HANDLE") for value in function.inputs}
    if function.can_fail:
        patterns |= {declared(value): OUTPUTS[value.kind] for value in function.outputs}
    parameters = [*patterns, *(["accelplan_error **out_error"] if function.can_fail else [])]
    applied = {own: pattern for own, pattern in patterns.items() if " " in pattern}
    return [
        *([f"ACCELPLAN_MAY_BE_LONG({function.c_name})"] if function.may_be_long else []),
        *(f"%apply ({pattern}) {{({own})}};" for own, pattern in applied.items()),
        f"{function.c_return} {function.c_name}({', '.join(parameters) or 'void'});",
        *(f"%clear ({own});" for own in applied),
    ]


def main(output: str, depfile: str = "") -> None:
    model = api.load()
    lines = [f"typedef int32_t accelplan_{name};" for name in model.enums]
    lines += [line for function in model.functions for line in declaration(function)]
    Path(output).write_text("\n".join(lines) + "\n", encoding="utf-8")
    if depfile:
        api.write_depfile(depfile, output)


if __name__ == "__main__":
    main(*sys.argv[1:])
