"""The Go package's options and records."""

from api import Option
from go_source import MODEL, exported, field, struct, type_name
from schemas import Record, Shape

JSON_TYPES = {"string": "string", "integer": "int64", "number": "float64", "boolean": "bool"}
# The function of options.go that writes each type of number.
NUMBER_TEXTS = {"integer": "integerText", "tokens": "integerText", "size": "sizeText", "real": "realText"}
FLAGS = field("flags", "map[string]string", "Options as text, by their flags' names. They follow the fields.", True)
DRAFT_MODEL = [
    "// A draft that is loaded already, in place of Draft, which each plan reads.",
    'DraftModel *Model `json:"-"`',
]


def option_type(option: Option) -> str:
    if option.type in NUMBER_TEXTS:
        return "*" * option.zero_is_a_setting + ("float64" if option.type == "real" else "int64")
    return {"switch": "Switch", "text": "string", "list": "[]string"}.get(option.type, type_name(option.enum))


def option_field(option: Option) -> list[str]:
    note = " In bytes." * (option.type == "size") + " Set it with [Int]." * (option_type(option) == "*int64")
    return field(option.name, option_type(option), option.doc + note, True)


def setting(option: Option) -> str:
    """The statement that hands an option to the library, if it is set."""
    value = f"o.{exported(option.name)}"
    if option.type == "list":
        head, text = f"for _, item := range {value}", "item"
    elif option.type in NUMBER_TEXTS:
        star, unset = ("*", "nil") if option.zero_is_a_setting else ("", "0")
        head, text = f"if {value} != {unset}", f"{NUMBER_TEXTS[option.type]}({star}{value})"
    else:
        head, text = f'if {value} != ""', value if option.type == "text" else f"string({value})"
    return f'{head} {{\nc.set("{option.name}", {text})\n}}'


def choice_source(set_name: str, option: Option) -> list[str]:
    name = option_type(option)
    return [
        f"// {name} is a choice for {set_name}.{exported(option.name)}.\ntype {name} string\n",
        f"// The values of [{name}].\nconst (",
        *(f'{name}{exported(choice)} {name} = "{choice}"' for choice in option.choices),
        ")\n",
    ]


def option_set_source(name: str, doc: str) -> list[str]:
    options, has_draft = MODEL.options_of(name), MODEL.has_draft(name)
    doc += " A field with its zero value keeps its default. In JSON, a field has its flag's name."
    return [
        *struct(name, doc, [*map(option_field, options), *[DRAFT_MODEL] * has_draft, FLAGS]),
        *(line for option in MODEL.choices_of(name) for line in choice_source(name, option)),
        f"func (c *call) configure{name}(o *{name}) uintptr {{",
        *map(setting, options),
        *["if o.DraftModel != nil {\nc.setDraft(o.DraftModel)\n}"] * has_draft,
        "return c.setFlags(o.Flags)\n}\n",
    ]


def json_type(shape: Shape) -> str:
    if shape.item:
        return ("[]" if shape.kind == "array" else "map[string]") + json_type(shape.item)
    return "*" * shape.nullable + (type_name(shape.record) or JSON_TYPES[shape.kind])


def record_source(record: Record) -> list[str]:
    fields = [field(each.name, json_type(each.shape), each.doc, each.is_left_out) for each in record.fields]
    return struct(type_name(record.name), record.doc, fields)
