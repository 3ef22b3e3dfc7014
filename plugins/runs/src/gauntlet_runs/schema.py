"""`gauntlet schema`: JSON Schemas of the files that people write."""

import json
from collections.abc import Mapping
from typing import Any

import click

from gauntlet import CoreSettings, GauntletError, PipelineFile, Plugins, json_schema, suggest

Schema = dict[str, Any]

_DIALECT = "http://json-schema.org/draft-07/schema#"


@click.command()
@click.argument("name")
@click.pass_obj
def schema(plugins: Plugins, name: str) -> None:
    """Print a file's JSON Schema, for your editor.

    NAME is `config`, `pipeline`, or a plugin's format. It holds the keys of all plugins.
    """
    formats = plugins.registry("gauntlet_file_formats")
    own = {"config": _config, "pipeline": _pipeline}
    if name not in own and name not in formats:
        raise GauntletError(f"there is no format {name!r}; {suggest(name, [*own, *formats])}")
    found = own[name](plugins) if name in own else _schema_of(formats[name])
    click.echo(json.dumps({"$schema": _DIALECT, "title": f"Gauntlet {name}", **found}, indent=2))


def _config(plugins: Plugins) -> Schema:
    config = _schema_of(CoreSettings)
    keys = config["properties"]
    for section in map(_schema_of, plugins.settings()):
        config["required"] += section["required"]
        for key, value in section["properties"].items():
            # A key that one plugin ignores may be another plugin's own.
            if key not in keys or "deprecationMessage" in keys[key]:
                keys[key] = value
    keys["agents"]["additionalProperties"] = _one_of_by_key("adapter", plugins.adapters())
    return config


def _pipeline(plugins: Plugins) -> Schema:
    pipeline = _schema_of(PipelineFile)
    pipeline["properties"]["approved"]["items"] = {"enum": plugins.documents()}
    steps = pipeline["properties"]["stages"]["items"]["properties"]["steps"]
    steps["items"] = _one_of_by_key("type", plugins.registry("gauntlet_step_types"))
    return pipeline


def _one_of_by_key(key: str, classes: Mapping[str, type]) -> Schema:
    """With `if` and `then`, an editor reports only the mistakes against the chosen class."""
    return {
        "type": "object",
        "required": [key],
        "properties": {key: {"enum": sorted(classes)}},
        "allOf": [
            {
                "if": {"required": [key], "properties": {key: {"const": name}}},
                "then": _schema_of(cls),
            }
            for name, cls in sorted(classes.items())
        ],
    }


def _schema_of(cls: type) -> Schema:
    return json_schema(cls, strict=False)
