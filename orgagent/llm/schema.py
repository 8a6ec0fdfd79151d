"""Turn msgspec types into the JSON schemas that models are given, for replies and for tools.

Providers and MCP clients each read only a part of JSON Schema, and none can be trusted with
references. Whatever a schema leaves out is still enforced when the value is decoded.
"""

from collections.abc import Callable
from typing import Any

import msgspec

Schema = dict[str, Any]

_BOUNDS = ("minimum", "maximum", "minLength", "maxLength", "minItems", "maxItems", "pattern")


def inline_schema(struct: type[msgspec.Struct], adapt: Callable[[Schema], Schema]) -> Schema:
    """The schema of a struct with no references in it.

    `adapt` gets each subschema, from the outside in, and returns what is to stand for it.
    """
    whole = msgspec.json.schema(struct)

    def inline(schema: Schema) -> Schema:
        if "$ref" in schema:
            name = schema["$ref"].rpartition("/")[2]
            return inline(whole["$defs"][name])
        schema = adapt(schema)
        if "enum" in schema:
            schema = {**schema, "type": "string"}  # msgspec gives an enum no type
        return _map_subschemas(schema, inline)

    return inline(whole)


def schema_of(reply: type[msgspec.Struct]) -> Schema:
    """The schema of a reply, as providers can enforce it: closed and fully required."""
    return inline_schema(reply, _strict)


def _strict(schema: Schema) -> Schema:
    strict = without_keys(schema, ("title", "default"))
    if "properties" in strict:
        strict["required"] = list(strict["properties"])
        strict["additionalProperties"] = False
    return strict


def with_bounds_described(schema: Schema) -> Schema:
    """Move bounds into the descriptions, for a provider that rejects them as keywords."""
    described = without_keys(schema, _BOUNDS)
    bounds = ", ".join(f"{key} {schema[key]}" for key in _BOUNDS if key in schema)
    if bounds:
        described["description"] = f"{schema.get('description', '')} ({bounds})".strip()
    return _map_subschemas(described, with_bounds_described)


def without_keys(schema: Schema, keys: tuple[str, ...]) -> Schema:
    """A copy of a schema with some keywords left out of its top level."""
    return {key: value for key, value in schema.items() if key not in keys}


def _map_subschemas(schema: Schema, change: Callable[[Schema], Schema]) -> Schema:
    """A copy with `change` applied to the schema of an array's items, or of each property."""
    result = dict(schema)
    if "items" in schema:
        result["items"] = change(schema["items"])
    if "properties" in schema:
        result["properties"] = {name: change(each) for name, each in schema["properties"].items()}
    return result
