"""Describes the public surface as JSON, and compares two such descriptions.

At a release, run `PYTHONPATH=tests python tests/released/surface.py` and store the output beside
this file as VERSION.json. Never edit or regenerate a stored file.
"""

import inspect
import json
from datetime import datetime
from pathlib import Path
from typing import get_args

import attrs
import click

import gauntlet
import public_api

POSITIONAL = ("POSITIONAL_ONLY", "POSITIONAL_OR_KEYWORD")
VARIADIC = ("VAR_POSITIONAL", "VAR_KEYWORD")


def default_text(value):
    if isinstance(value, attrs.Factory):
        return "computed" if value.takes_self else default_text(value.factory())
    if isinstance(value, datetime):
        return "the current time"
    if isinstance(value, Path) and value == Path.home():
        return "the home folder"
    return "a function" if inspect.isfunction(value) else repr(value)


def parameters(function):
    factories = {f.alias: f.default for f in getattr(function, "__attrs_attrs__", ())}
    described = {}
    for name, parameter in inspect.signature(function).parameters.items():
        if name != "self":
            described[name] = {"kind": parameter.kind.name}
            if parameter.default is not parameter.empty:
                described[name]["default"] = default_text(factories.get(name, parameter.default))
    return described


def describe_class(path, cls):
    ours = [base for base in cls.__mro__ if base.__module__.partition(".")[0] == "gauntlet"]
    public = {name: getattr(gauntlet, name) for name in gauntlet.__all__}
    public |= {"Exception": Exception} | public_api.public_names(gauntlet.events)
    described = {"bases": sorted(name for name, it in public.items() if it in cls.__mro__[1:])}
    has_constructor = any("__init__" in vars(base) for base in ours)
    made_by_gauntlet = cls.__name__ in public_api.MADE_BY_GAUNTLET or cls in public_api.RETURNED
    if has_constructor and not made_by_gauntlet:
        described["parameters"] = parameters(cls)
    yield path, described
    for name in dict.fromkeys(name for base in ours for name in public_api.members(base)):
        member = inspect.getattr_static(cls, name, None)
        if inspect.isfunction(member) or isinstance(member, classmethod | staticmethod):
            yield f"{path}.{name}", {"parameters": parameters(getattr(cls, name))}
        else:
            yield f"{path}.{name}", {"kind": "attribute"}


def describe_name(path, thing):
    if choices := get_args(thing):
        yield path, {"choices": [getattr(choice, "__name__", str(choice)) for choice in choices]}
    elif inspect.isclass(thing):
        yield from describe_class(path, thing)
    elif inspect.isfunction(thing):
        yield path, {"parameters": parameters(thing)}
    else:
        yield path, {}


def describe_settings(path, cls):
    for field in attrs.fields(attrs.resolve_types(cls)):
        if attrs.has(field.type):
            yield from describe_settings(f"{path}.{field.name}", field.type)
        else:
            yield f"{path}.{field.name}", {"default": default_text(field.default)}


def describe_command(path, command):
    arguments = [p for p in command.params if isinstance(p, click.Argument)]
    required = [p.opts[-1] for p in command.params if p.required and p not in arguments]
    yield path, {"required": sorted(required), "least": sum(p.required for p in arguments)}
    for position, parameter in enumerate(arguments, 1):
        yield f"{path} ARGUMENT{position}", describe_parameter(parameter)
    for parameter in command.params:
        if parameter not in arguments:
            for flag in (*parameter.opts, *parameter.secondary_opts):
                yield f"{path} {flag}", describe_parameter(parameter)
    for verb, subcommand in getattr(command, "commands", {}).items():
        yield from describe_command(f"{path} {verb}", subcommand)


def describe_parameter(parameter):
    info = parameter.to_info_dict()
    described = {"takes_value": not info.get("is_flag"), "default": default_text(info["default"])}
    if parameter.multiple or parameter.nargs == -1:
        described["repeats"] = True
    if isinstance(parameter.type, click.Choice):
        described["choices"] = list(parameter.type.choices)
    return described


def surface():
    """Everything that today's code promises, by a name such as `gauntlet.Run.status`."""
    found = {}
    for module in public_api.public_modules():
        for name, thing in public_api.public_names(module).items():
            found.update(describe_name(f"{module.__name__}.{name}", thing))
    for cls in public_api.RETURNED:
        found.update(describe_class(cls.__name__, cls))
    for name, spec in public_api.hooks().items():
        found[f"hook {name}"] = {
            "arguments": list(parameters(spec)),
            "firstresult": spec.gauntlet_spec["firstresult"],
        }
    found.update(describe_settings("config.core", gauntlet.CoreSettings))
    found.update(describe_command("gauntlet", gauntlet.root_command))
    for verb, command in gauntlet.Plugins().commands().items():
        found.update(describe_command(f"gauntlet {verb}", command))
    return found


def broken_calls(old, new):
    """Yield each reason why a call that fitted the `old` parameters may not work as it did."""
    for position, (name, was) in enumerate(old.items()):
        now = new.get(name)
        if now is None:
            yield f"lost the parameter {name}"
            continue
        if now["kind"] != was["kind"] and now["kind"] != "POSITIONAL_OR_KEYWORD":
            yield f"changed {name} from {was['kind']} to {now['kind']}"
        elif was["kind"] in POSITIONAL and list(new).index(name) != position:
            yield f"moved the parameter {name}"
        if "default" in was and now.get("default") != was["default"]:
            yield f"changed the default of {name} from {was['default']} to {now.get('default')}"
    for name, now in new.items():
        if name not in old and "default" not in now and now["kind"] not in VARIADIC:
            yield f"requires the new parameter {name}"


def broken_promises(released, today):
    """Yield one line for each thing in `released` that `today` has lost or changed."""
    for path, facts in released.items():
        if path not in today:
            yield f"{path} is gone"
            continue
        for fact, was in facts.items():
            now = today[path].get(fact)
            if now is None:
                holds = False
            elif fact == "parameters":
                yield from (f"{path} {problem}" for problem in broken_calls(was, now))
                continue
            elif fact in ("arguments", "bases", "choices"):
                holds = set(was) <= set(now)
            elif fact == "required":
                holds = set(now) <= set(was)
            elif fact == "least":
                holds = now <= was
            else:
                holds = now == was
            if not holds:
                yield f"{path} changed its {fact} from {was} to {now}"


if __name__ == "__main__":
    lines = (f"{json.dumps(path)}: {json.dumps(facts)}" for path, facts in surface().items())
    print("{\n" + ",\n".join(lines) + "\n}")  # noqa: T201
