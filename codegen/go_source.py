"""How Go source is spelled, for the generators of its calls and of its data."""

import re
import textwrap

import api
from headers import Function

MODEL = api.load()

INITIALISMS = {
    *("abi", "awq", "cp", "cpu", "cuda", "dp", "efa", "ep", "gb", "gguf", "gptq", "gpu", "id", "io", "json", "kv"),
    *("lfs", "mig", "mps", "nic", "numa", "ok", "p2p", "pci", "pcp", "pp", "rdma", "tp", "usd", "uuid", "vcpu", "vllm"),
}
SPELLINGS = {
    "adamw": "AdamW",
    "bfloat16": "BFloat16",
    "rope": "RoPE",
    "ghz": "GHz",
    "lora": "LoRA",
    "qlora": "QLoRA",
    "sgd": "SGD",
}
RESERVED = {"type": "kind", "c": "c_", "out": "out_", "range": "span", "func": "function", "map": "mapping"}
# As a struct's first field, it forbids == and literals without keys, which a new field would break.
MAY_GROW = "_ [0]func()"


def word_of(word: str) -> str:
    if word in SPELLINGS:
        return SPELLINGS[word]
    if word in INITIALISMS or re.fullmatch(r"(b|mx|nv|n)?fp?\d+|e\dm\d", word):
        return word.upper()
    return word[:-1].upper() + "s" if word.removesuffix("s") in INITIALISMS else word.capitalize()


def exported(name: str) -> str:
    return "".join(map(word_of, re.split(r"[-_]", name.lower())))


def type_name(camel_name: str) -> str:
    return "".join(map(exported, re.findall("[A-Z][^A-Z]*", camel_name)))


def local(name: str) -> str:
    first, _, rest = name.partition("_")
    return RESERVED.get(name, first + exported(rest))


def constant(enum: str, key: str) -> str:
    is_abbreviation = enum in ("link_type", "device_type") and len(key) <= 4 and key != "NODE"
    return exported(enum) + (key if is_abbreviation else exported(key))


def name_of(function: Function) -> str:
    prefix = "" if function.is_method else exported(function.owner)
    if function.name == "create":
        return "New" + prefix
    return prefix + exported(re.sub(r"to_(json)$|^to_(text)$", r"\1\2", function.name))


def path_of(function: Function) -> str:
    return f"[{(exported(function.owner) + '.') * function.is_method}{name_of(function)}]"


def constant_named(c_name: str) -> str:
    name = c_name.removeprefix("ACCELPLAN_")
    enum = next((enum for enum in MODEL.enums if name.startswith(enum.upper() + "_")), "")
    return constant(enum, name[len(enum) + 1 :]) if enum else c_name


def comment(doc: str, subject: str = "", null: str = "nil") -> str:
    doc = re.sub(r"`(?:out_)?(\w+)`", lambda found: local(found[1]), doc)
    doc = re.sub(r"ACCELPLAN_\w+", lambda found: constant_named(found[0]), doc)
    doc = MODEL.reworded(doc, path_of, null).replace("()", "")
    paragraphs = (f"{subject}: {doc}" if subject else doc).split("\n\n")
    wrapped = "\n\n".join(textwrap.fill(paragraph, 114, break_on_hyphens=False) for paragraph in paragraphs)
    return "\n".join(f"// {line}".rstrip() for line in wrapped.splitlines())


def field(key: str, go_type: str, doc: str, omit_zero: bool = False) -> list[str]:
    return [comment(doc), f'{exported(key)} {go_type} `json:"{key}{",omitzero" * omit_zero}"`']


def struct(name: str, doc: str, fields: list[list[str]]) -> list[str]:
    lines = [
        doc and comment(doc, name),
        f"type {name} struct {{",
        MAY_GROW,
        *(line for each in fields for line in each),
    ]
    return [*filter(None, lines), "}\n"]
