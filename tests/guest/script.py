"""Writes calls to the C interface as a script for the host program, and reads what they gave."""

import json
import sys
from dataclasses import dataclass
from enum import IntEnum
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "codegen"))
import api  # noqa: E402

API = api.load()
FUNCTIONS = {function.c_name.removeprefix("accelplan_"): function for function in API.functions}
CAPACITY = 64

# As in script.hpp. The host watches the trial, and compares the trial and the review.
Phase = IntEnum("Phase", "SETUP TRIAL REVIEW CLEANUP", start=0)
Kind = IntEnum("Kind", "NOTHING INTEGER REAL TEXT INTEGERS TEXTS HANDLE INT32 OWNED_TEXT ERROR", start=0)
KINDS = {
    **dict.fromkeys(["enum", "bool", "int32"], Kind.INT32),
    "int64": Kind.INTEGER,
    "double": Kind.REAL,
    "text": Kind.TEXT,
    "owned_text": Kind.OWNED_TEXT,
    "handle": Kind.HANDLE,
}


@dataclass(frozen=True)
class Handle:
    type: str
    slot: int


def encoded(text):
    return text if isinstance(text, bytes) else str(text).encode()


def argument(kind, integer=0, real=0.0, texts=(), integers=(), is_output=False):
    words = [int(is_output), int(kind), int(integer), real, len(texts), len(integers)]
    quoted = [b'"' + encoded(text).replace(b"\\", b"\\\\").replace(b'"', b'\\"') + b'"' for text in texts]
    return b" ".join([*map(encoded, words), *quoted, *map(encoded, integers)])


def input_arguments(value, given):
    if value.kind == "bytes":
        return [argument(Kind.TEXT, texts=[given]), argument(Kind.INTEGER, len(encoded(given)))]
    if value.kind == "ints":
        return [argument(Kind.INTEGERS, integers=given), argument(Kind.INTEGER, len(given))]
    if value.kind == "texts":
        return [argument(Kind.TEXTS, texts=given), argument(Kind.INTEGER, len(given))]
    if given is None:
        return [argument(Kind.NOTHING)]
    if value.kind in ("text", "path"):
        return [argument(Kind.TEXT, texts=[given])]
    if value.kind == "handle":
        return [argument(Kind.HANDLE, given.slot)]
    return [argument(Kind.REAL, real=given) if value.kind == "double" else argument(Kind.INTEGER, given)]


def c_parameters(function):
    """Each (type, name), in order."""
    values = (*function.inputs, *function.outputs)
    last = [("accelplan_error **", "out_error")] if function.can_fail else []
    return [parameter for value in values for parameter in value.c_parameters] + last


class Script:
    """`script.mesh_size(mesh)` adds a call. Handles are freed at the end, and the trial's are described first."""

    def __init__(self, name, phase=Phase.TRIAL):
        self.name, self.phase, self.calls, self.made, self.touched = name, phase, [], [], []

    def __getattr__(self, name):
        if name not in FUNCTIONS:
            raise AttributeError(name)
        return lambda *inputs, **options: self.call(name, *inputs, **options)

    def call(self, name, *inputs, null=None):
        """Passes NULL for the C parameter named `null`. Returns the handle that the call makes, if any."""
        function, arguments, made = FUNCTIONS[name], [], None
        for value, given in zip(function.inputs, inputs, strict=True):
            arguments += input_arguments(value, given)
            if value.is_changed and given and not function.is_plumbing and self.phase == Phase.TRIAL:
                self.touched.append(given)
        for value in function.outputs if function.can_fail else ():
            if value.kind == "ints":
                arguments += [argument(Kind.INTEGERS, CAPACITY, is_output=True), argument(Kind.INTEGER, CAPACITY)]
                arguments.append(argument(Kind.INTEGER, is_output=True))
                continue
            arguments.append(argument(KINDS[value.kind], len(self.made), is_output=True))
            if value.kind == "handle":
                made = Handle(value.target, len(self.made))
                self.made.append((made, Phase.CLEANUP if self.phase == Phase.SETUP else Phase.REVIEW))
                self.touched += [made] if self.phase == Phase.TRIAL else []
        arguments += [argument(Kind.ERROR, is_output=True)] if function.can_fail else []
        if null:
            arguments[[name for _, name in c_parameters(function)].index(null)] = argument(Kind.NOTHING)
        returned = KINDS[function.outputs[0].kind] if function.outputs and not function.can_fail else Kind.NOTHING
        result = Kind.INT32 if function.can_fail else returned
        head = [int(self.phase), function.c_name, int(function.can_fail), int(result), len(arguments)]
        self.calls.append(b" ".join([*map(encoded, head), *arguments]))
        return made

    def describe(self, handle):
        if handle.type.endswith("_builder"):
            handle = self.call(f"{handle.type}_build", handle)
        writer = FUNCTIONS.get(f"{handle.type}_to_json")
        if writer and len(writer.inputs) == 1:
            self.call(f"{handle.type}_to_json", handle)

    def finished(self):
        ending = Script(self.name, Phase.REVIEW)
        ending.made = list(self.made)
        for handle in dict.fromkeys(self.touched):
            ending.describe(handle)
        for handle, phase in ending.made:
            ending.phase = phase
            ending.call(f"{handle.type}_free", handle)
        calls = self.calls + ending.calls
        return b"\n".join([b"%d %d" % (len(ending.made), len(calls)), *calls, b""])


@dataclass(frozen=True)
class Outcome:
    name: str
    result: object
    outputs: list  # the error is last, as [reason, message]

    @property
    def reason(self):
        """None unless the call failed."""
        return self.outputs[-1][0] if FUNCTIONS[self.name].can_fail and self.result != 0 else None


class Transcript:
    def __init__(self, script, text):
        self.name = script.name
        self.trial, self.review = (
            [Outcome(name.removeprefix("accelplan_"), result, outputs) for name, result, *outputs in calls]
            for calls in json.loads(text, strict=False)
        )

    @property
    def failures(self):
        return [(self.name, call.name, *call.outputs[-1]) for call in self.trial if call.reason]

    @property
    def documents(self):
        """The JSON of each handle that the trial made or changed."""
        return [json.loads(call.outputs[0]) for call in self.review if call.name.endswith("_to_json")]
