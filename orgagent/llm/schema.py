"""JSON schemas in the subset that providers enforce: inline, closed and fully required."""

from typing import Any

import msgspec

Schema = dict[str, Any]

_BOUNDS = ("minimum", "maximum", "minLength", "maxLength", "minItems", "maxItems", "pattern")


def schema_of(reply: type[msgspec.Struct]) -> Schema:
    schema = msgspec.json.schema(reply)
    return _closed(schema, schema["$defs"])


def _closed(schema: Schema, definitions: Schema) -> Schema:
    if "$ref" in schema:
        return _closed(definitions[schema["$ref"].rpartition("/")[2]], definitions)
    result = {key: value for key, value in schema.items() if key not in ("title", "default")}
    if "enum" in result:
        result["type"] = "string"
    if "items" in result:
        result["items"] = _closed(result["items"], definitions)
    if "properties" in result:
        result["properties"] = {
            name: _closed(value, definitions) for name, value in result["properties"].items()
        }
        result |= {"required": list(result["properties"]), "additionalProperties": False}
    return result


def with_bounds_described(schema: Schema) -> Schema:
    """For a provider that rejects bounds. The reply is still held to them here."""
    result = {key: value for key, value in schema.items() if key not in _BOUNDS}
    if bounds := ", ".join(f"{key} {schema[key]}" for key in _BOUNDS if key in schema):
        result["description"] = f"{schema.get('description', '')} ({bounds})".strip()
    if "items" in result:
        result["items"] = with_bounds_described(result["items"])
    if "properties" in result:
        result["properties"] = {
            name: with_bounds_described(value) for name, value in result["properties"].items()
        }
    return result
