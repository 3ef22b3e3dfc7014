"""JSON Schemas of the files that people write, from the classes that read them."""

from collections.abc import Mapping
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin

import attrs

from gauntlet._contracts import JSON_TYPES
from gauntlet._errors import GauntletError
from gauntlet._load.config import CoreSettings
from gauntlet._load.pipeline import PipelineFile
from gauntlet._plugins import Plugins
from gauntlet._text import suggest

Schema = dict[str, Any]

_DIALECT = "http://json-schema.org/draft-07/schema#"


def file_schema(name: str, plugins: Plugins) -> Schema:
    formats, own = (
        plugins.registry("gauntlet_file_formats"),
        {"config": _config, "pipeline": _pipeline},
    )
    if name not in own and name not in formats:
        raise GauntletError(f"there is no format {name!r}; {suggest(name, [*own, *formats])}")
    schema = own[name](plugins) if name in own else _of(formats[name])
    return {"$schema": _DIALECT, "title": f"Gauntlet {name}", **schema}


def _config(plugins: Plugins) -> Schema:
    schema = _of_classes(CoreSettings, *plugins.settings())
    profile = _chosen_by("adapter", plugins.adapters())
    schema["properties"]["agents"]["additionalProperties"] = profile
    return schema


def _pipeline(plugins: Plugins) -> Schema:
    schema = _of(PipelineFile)
    stage = schema["properties"]["stages"]["items"]
    stage["properties"]["steps"]["items"] = _chosen_by("type", plugins.step_types())
    return schema


def _chosen_by(key: str, classes: Mapping[str, type]) -> Schema:
    """With `if` and `then`, an editor reports only the mistakes against the chosen class."""
    return {
        "type": "object",
        "required": [key],
        "properties": {key: {"enum": sorted(classes)}},
        "allOf": [
            {"if": {"required": [key], "properties": {key: {"const": name}}}, "then": _of(cls)}
            for name, cls in sorted(classes.items())
        ],
    }


def _of(annotation: Any) -> Schema:
    origin, arguments = get_origin(annotation), get_args(annotation)
    if attrs.has(annotation):
        return _of_classes(annotation)
    if origin is Literal:
        return {"enum": list(arguments)}
    if origin is list:
        return {"type": "array", "items": _of(arguments[0])}
    if origin is dict:
        return {"type": "object", "additionalProperties": _of(arguments[1])}
    if origin in (Union, UnionType):
        return {"anyOf": list(map(_of, arguments))}
    return {"type": JSON_TYPES[annotation]} if annotation in JSON_TYPES else {}


def _of_classes(*classes: type) -> Schema:
    fields = [field for cls in classes for field in attrs.fields(attrs.resolve_types(cls))]
    ignored = {
        key: {"deprecationMessage": f"This has no effect: {reason}."}
        for cls in classes
        for key, reason in getattr(cls, "ignored_keys", {}).items()
    }
    return {
        "type": "object",
        "properties": ignored | {field.name: _of_field(field) for field in fields},
        "required": [field.name for field in fields if field.default is attrs.NOTHING],
        "additionalProperties": False,
    }


def _of_field(field: "attrs.Attribute[Any]") -> Schema:
    schema = _of(field.type)
    # A key left empty means the same as a key left out.
    if field.default is not attrs.NOTHING and "type" in schema:
        schema["type"] = [schema["type"], JSON_TYPES[NoneType]]
    if isinstance(field.default, str | int | float):
        schema["default"] = field.default
    return schema
