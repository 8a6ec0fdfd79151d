"""Translate a reply's schema into a grammar in llama.cpp's notation, GBNF.

The translator in llama-cpp-python fails on strings that may be longer than 256 characters and on
enums with quotes, and it ignores the bounds of numbers. What this one leaves out, such as a
pattern, is still enforced when the reply is decoded.
"""

import json

from orgagent.llm.schema import Schema

_MOST_REPEATS = 1000  # llama.cpp refuses a grammar with many more
_MOST_LISTED_NUMBERS = 100
_SHARED_RULES = r"""
char ::= [^"\\\x00-\x1F] | "\\" (["\\/nt] | "u" [0-9a-fA-F]{4})
natural ::= "0" | [1-9] [0-9]{0,14}
integer ::= "-"? natural
number ::= integer ("." [0-9]{1,8})?
boolean ::= "true" | "false"
null ::= "null"
"""


def grammar_of(schema: Schema) -> str:
    """The grammar of one line of JSON that fits the schema."""
    item_rules: list[str] = []
    root = _expression(schema, item_rules)
    named = [f"item{number} ::= {rule}" for number, rule in enumerate(item_rules)]
    return "\n".join([f"root ::= {root}", *named]) + _SHARED_RULES


def opening_of(schema: Schema) -> str:
    """The text that every reply of this schema starts with."""
    for name in schema["properties"]:
        return f"{{{json.dumps(name, ensure_ascii=False)}:"
    return "{"


def _expression(schema: Schema, item_rules: list[str]) -> str:
    if "enum" in schema:
        return _one_of([_json_literal(value) for value in schema["enum"]])
    if "anyOf" in schema:
        return _one_of([_expression(each, item_rules) for each in schema["anyOf"]])
    match schema["type"]:
        case "object":
            return _object(schema, item_rules)
        case "array":
            return _array(schema, item_rules)
        case "string":
            return _string(schema)
        case "integer":
            return _integer(schema)
    return str(schema["type"])  # a shared rule has its name


def _object(schema: Schema, item_rules: list[str]) -> str:
    members = [
        f'{_json_literal(name)} ": " {_expression(value, item_rules)}'
        for name, value in schema["properties"].items()
    ]
    return '("{" ' + ' ", " '.join(members) + ' "}")'


def _array(schema: Schema, item_rules: list[str]) -> str:
    least = schema.get("minItems", 0)
    most = schema.get("maxItems", _MOST_REPEATS + 1)
    if most == 0:
        return '"[]"'
    # Unless it has a name, an item's own repeats are multiplied by the array's.
    item_rules.append(_expression(schema["items"], item_rules))
    item = f"item{len(item_rules) - 1}"
    items = f'({item} (", " {item}){_repeats(max(least - 1, 0), most - 1)})'
    if least == 0:
        items += "?"
    return f'("[" {items} "]")'


def _string(schema: Schema) -> str:
    # A grammar ends a string at its limit, in the middle of a word. With one more character
    # allowed, such a string is too long, and the reply is refused.
    most = schema.get("maxLength", _MOST_REPEATS) + 1
    return f'("\\"" char{_repeats(schema.get("minLength", 0), most)} "\\"")'


def _integer(schema: Schema) -> str:
    if "minimum" not in schema:
        return "integer"
    least = schema["minimum"]
    if "maximum" in schema and schema["maximum"] - least < _MOST_LISTED_NUMBERS:
        return _one_of([_json_literal(number) for number in range(least, schema["maximum"] + 1)])
    return "natural" if least >= 0 else "integer"


def _repeats(least: int, most: int) -> str:
    if most >= _MOST_REPEATS:
        return f"{{{least},}}"
    return f"{{{least},{most}}}"


def _one_of(expressions: list[str]) -> str:
    return f"({' | '.join(expressions)})"


def _json_literal(value: object) -> str:
    """The grammar of a value's JSON. GBNF quotes text as JSON does."""
    return json.dumps(json.dumps(value, ensure_ascii=False), ensure_ascii=False)
