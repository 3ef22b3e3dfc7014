"""The checks that `validate` can name: a plugin's, or `schema:PATH` for a JSON Schema."""

import json
from collections.abc import Callable
from typing import Any

from gauntlet import GauntletError, Plugins, one_line, suggest

Validator = Callable[[str, str], object]

SCHEMA = "schema:"


def find_validator(name: str, plugins: Plugins, read_asset: Callable[[str], str]) -> Validator:
    if name.startswith(SCHEMA):
        asset = name.removeprefix(SCHEMA).strip()
        return _schema_validator(read_asset(asset), asset)
    validators = plugins.registry("gauntlet_validators")
    if name not in validators:
        remedy = suggest(name, [*validators, f"{SCHEMA}PATH"])
        raise GauntletError(f"no installed plugin has the validator {name!r}; {remedy}")
    validator: Validator = validators[name]
    return validator


def _schema_validator(schema_text: str, asset: str) -> Validator:
    import jsonschema
    from referencing import Registry

    schema = _json(schema_text, asset)
    dialect = jsonschema.validators.validator_for(schema if isinstance(schema, dict) else {})
    try:
        dialect.check_schema(schema)
    except jsonschema.SchemaError as error:
        raise GauntletError(f"{asset}: not a JSON Schema: {one_line(error.message)}") from None
    # An empty registry, so that a `$ref` is never fetched from the network.
    checker = dialect(schema, registry=Registry())

    def validate(text: str, origin: str) -> None:
        if error := jsonschema.exceptions.best_match(checker.iter_errors(_json(text, origin))):
            raise GauntletError(f"{origin}: {error.json_path}: {one_line(error.message)}")

    return validate


def _json(text: str, origin: str) -> Any:
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        raise GauntletError(f"{origin}:{error.lineno}: not JSON ({error.msg}); fix it") from None
    except RecursionError:
        raise GauntletError(f"{origin}: nested too deep; flatten it") from None
