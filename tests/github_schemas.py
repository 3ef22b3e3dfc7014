"""GitHub's published descriptions of its APIs, which `make test` fetches."""

import json
from functools import cache
from pathlib import Path

from jsonschema import Draft4Validator, ValidationError, validators

FOLDER = Path(__file__).parents[1] / ".clis/github"
STANDARD = Draft4Validator.VALIDATORS


@cache
def rest():
    return json.loads((FOLDER / "api.github.com.json").read_bytes())


@cache
def graphql_schema():
    import graphql

    text = (FOLDER / "schema.graphql").read_text()
    return graphql.build_schema(text, assume_valid=True, assume_valid_sdl=True, no_location=True)


def or_null(keyword):
    def check(validator, value, instance, schema):
        if instance is not None or not schema.get("nullable"):
            yield from STANDARD[keyword](validator, value, instance, schema)

    return check


def only_known_properties(validator, properties, instance, schema):
    """GitHub ignores a misspelt key. Here it is a fault."""
    yield from STANDARD["properties"](validator, properties, instance, schema)
    if isinstance(instance, dict) and (unknown := instance.keys() - properties.keys()):
        yield ValidationError(f"unknown keys {sorted(unknown)}")


RequestValidator = validators.extend(
    Draft4Validator,
    {"type": or_null("type"), "enum": or_null("enum"), "properties": only_known_properties},
)
# The stand-in sends only a few of the fields, but each of them must be as GitHub sends it.
AnswerValidator = validators.extend(RequestValidator, {"required": lambda *_: ()})


def request_faults(method, template, query, body):
    operation = rest()["paths"].get(template, {}).get(method.lower())
    if operation is None:
        return ["there is no such operation"]
    parameters = map(resolved, operation.get("parameters", []))
    schemas = {each["name"]: each["schema"] for each in parameters if each["in"] == "query"}
    typed = {
        name: int(value) if schemas.get(name, {}).get("type") == "integer" else value
        for name, value in query.items()
    }
    found = faults(RequestValidator, {"properties": schemas}, typed)
    if "requestBody" in operation:
        found += faults(RequestValidator, json_schema(operation["requestBody"]), body)
    return found


def answer_faults(method, template, status, body):
    answers = rest()["paths"][template][method.lower()]["responses"]
    if str(status) not in answers:
        return [f"it never answers {status}"]
    return faults(AnswerValidator, json_schema(resolved(answers[str(status)])), body)


def faults(validator, schema, instance):
    whole = {"allOf": [schema], "components": rest()["components"]}
    return [f"{each.json_path}: {each.message}" for each in validator(whole).iter_errors(instance)]


def json_schema(part):
    return part["content"]["application/json"]["schema"]


def resolved(part):
    if "$ref" not in part:
        return part
    *_, kind, name = part["$ref"].split("/")
    return rest()["components"][kind][name]
