"""The JSON Schema of an attrs class."""

from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin

import attrs

Schema = dict[str, Any]

_JSON_TYPES = {str: "string", int: "integer", float: "number", bool: "boolean", NoneType: "null"}


def json_schema(annotation: Any, *, strict: bool = True) -> Schema:
    """Return the JSON Schema of an attrs class, or of a type that is made of such classes.

    A `strict` schema is for a model provider: every property is required, and a field's
    `metadata={"doc": ...}` is its description. It raises `TypeError` for a type that providers
    refuse, such as a dict. Any other schema is for an editor, and has each key's default.
    """
    origin, arguments = get_origin(annotation), get_args(annotation)
    if attrs.has(annotation):
        return _class_schema(annotation, strict=strict)
    if origin is Literal:
        return {"type": "string", "enum": list(arguments)} if strict else {"enum": list(arguments)}
    if origin is list:
        return {"type": "array", "items": json_schema(arguments[0], strict=strict)}
    if origin in (Union, UnionType):
        return {"anyOf": [json_schema(member, strict=strict) for member in arguments]}
    if annotation in _JSON_TYPES:
        return {"type": _JSON_TYPES[annotation]}
    if strict:
        raise TypeError(f"a strict schema cannot hold {annotation}; use a list of an attrs class")
    if origin is dict:
        return {"type": "object", "additionalProperties": json_schema(arguments[1], strict=False)}
    return {}


def _class_schema(cls: type, *, strict: bool) -> Schema:
    fields = attrs.fields(attrs.resolve_types(cls))
    properties = {field.name: _field_schema(field, strict=strict) for field in fields}
    if not strict:
        for key, reason in getattr(cls, "ignored_keys", {}).items():
            properties.setdefault(key, {"deprecationMessage": f"This has no effect: {reason}."})
    return {
        "type": "object",
        "properties": properties,
        "required": [field.name for field in fields if strict or field.default is attrs.NOTHING],
        "additionalProperties": False,
    }


def _field_schema(field: "attrs.Attribute[Any]", *, strict: bool) -> Schema:
    schema = json_schema(field.type, strict=strict)
    if strict:
        return (
            schema | {"description": field.metadata["doc"]} if "doc" in field.metadata else schema
        )
    # A key left empty means the same as a key left out.
    if field.default is not attrs.NOTHING and "type" in schema:
        schema["type"] = [schema["type"], "null"]
    if isinstance(field.default, str | int | float):
        schema["default"] = field.default
    return schema
