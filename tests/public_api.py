"""Prints docs/api.md, from the code."""

import inspect
import re
from functools import cached_property
from typing import Literal, get_args, get_origin

import attrs

import gauntlet
import gauntlet.scripted_model
import gauntlet.testing
from gauntlet._drive.readiness import Readiness
from gauntlet._project.pipeline import Stage
from gauntlet._record.step_state import Attempt, Feedback
from gauntlet._record.transitions import Action

# Gauntlet's own modules need these of each other, and they are not promised.
NOT_PROMISED = {
    "Assets": "freeze overriding",
    "Config": "check_path secrets",
    "Git": "commit_env look mark snapshot timeouts",
    "Identity": "as_env",
    "Judge": "open_gate",
    "ModelServer": "answer daemon_threads",
    "Plugins": "asset_folders before_agent_call drive_wrappers guidance import_offers observe "
    "offers_of preflights settings step_types variables without",
    "Project": "store",
    "Run": "journal process_tag",
    "RunState": "added apply incomplete_rollback session_usage worktree",
    "ToolGate": "count_run",
}
OPERATORS = ("__add__", "__call__", "__getitem__")
MADE_BY_PLUGINS = {
    "AgentError",
    "Fail",
    "Git",
    "Halt",
    "ModelServer",
    "Park",
    "Plugins",
    "Project",
    "Run",
}
RECEIVED = (Action, Attempt, Feedback, Readiness, Stage)
HEAD = """# The public API

What is listed here keeps working in later releases, and so do the [hooks](plugins.md#hooks).
So do the keys of `config.core`. Anything else may change. The docstrings say more: try
`python -m pydoc gauntlet.StepContext`. `make api` writes this page from the code.
"""


def call(name, function):
    kept = [
        parameter.replace(
            annotation=parameter.empty,
            default=parameter.empty if parameter.default is parameter.empty else ...,
        )
        for parameter in inspect.signature(function).parameters.values()
        if parameter.name != "self"
    ]
    return name + str(inspect.Signature(kept)).replace("Ellipsis", "…")


def members(cls):
    own = vars(cls)
    constructor = "" if attrs.has(cls) or "__init__" not in own else inspect.getsource(cls.__init__)
    fields = [f.name for f in attrs.fields(cls) if not f.inherited] if attrs.has(cls) else []
    assigned = re.findall(r"self\.(\w+)(?::[^=]*)? =", constructor)
    for name in dict.fromkeys([*fields, *assigned, *own]):
        hidden = name.startswith(("_", "test_")) and name not in OPERATORS
        if hidden or name in NOT_PROMISED.get(cls.__name__, "").split():
            continue
        is_method = name in own and inspect.isroutine(getattr(cls, name))
        is_method &= not isinstance(own.get(name), cached_property)
        yield call(name, getattr(cls, name)) if is_method else name


def summary(thing):
    assert thing.__doc__, f"{thing.__name__} is public, and needs a docstring"
    return " ".join(thing.__doc__.partition("\n\n")[0].split())


def entry(name, thing):
    if get_args(thing) and name != "RunCommand":
        choices = [c if get_origin(thing) is Literal else c.__name__ for c in get_args(thing)]
        return f"- **`{name}`**: one of {', '.join(f'`{choice}`' for choice in choices)}."
    if inspect.isfunction(thing):
        return f"- **`{call(name, thing)}`**: {summary(thing)}"
    if not inspect.isclass(thing):
        return f"- **`{name}`**"
    title = call(name, thing) if thing.__name__ in MADE_BY_PLUGINS else name
    listed = ", ".join(f"`{member}`" for member in members(thing))
    return f"- **`{title}`**: {summary(thing)}" + (listed and f"<br>{listed}")


def page():
    events = [
        name
        for name, thing in vars(gauntlet.events).items()
        if inspect.isclass(thing) and thing.__module__ == gauntlet.events.__name__
    ]
    scripted = gauntlet.scripted_model.__all__
    modules = {
        gauntlet: [name for name in gauntlet.__all__ if name != "events"],
        gauntlet.events: events,
        gauntlet.scripted_model: scripted,
        gauntlet.testing: [name for name in gauntlet.testing.__all__ if name not in scripted],
    }
    sections = (
        f"## `{module.__name__}`\n\n"
        + "".join(entry(name, getattr(module, name)) + "\n" for name in names)
        for module, names in modules.items()
    )
    received = "".join(entry(cls.__name__, cls) + "\n" for cls in RECEIVED)
    return "\n".join(
        [HEAD, *sections, f"## What those hand you, and you do not import\n\n{received}"]
    )


if __name__ == "__main__":
    print(page(), end="")  # noqa: T201
