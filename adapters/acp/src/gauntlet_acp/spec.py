"""What differs between agents. Each known agent has a file in `agents/`.

In those files, `{home}` stands for the turn's own folder, `{sessions}` for the folder that keeps
the conversation, and `{url}` for a scripted model's address.
"""

import tomllib
from functools import cache
from pathlib import Path
from typing import Any, Literal

import attrs

from gauntlet import read_text, structure

AgentName = Literal["gemini", "qwen", "opencode", "copilot"]


@attrs.frozen(kw_only=True)
class Launch:
    """Arguments, variables, settings, and `files` to write in `{home}`.

    The `hidden` files of the tree would configure the agent, so the sandbox hides them.
    """

    args: list[str] = attrs.Factory(list)
    env: dict[str, str] = attrs.Factory(dict)
    settings: dict[str, Any] = attrs.Factory(dict)
    files: dict[str, str] = attrs.Factory(dict)
    hidden: list[str] = attrs.Factory(list)


@attrs.frozen(kw_only=True)
class UserFolder:
    """A folder of the user's, which `variable` moves from its `default` place.

    The `settings` files and the `instructions` are read from it. `logins` maps each file to copy
    to its name in `{home}`.
    """

    variable: str
    default: str
    settings: list[str] = attrs.Factory(list)
    instructions: list[str] = attrs.Factory(list)
    logins: dict[str, str] = attrs.Factory(dict)


@attrs.frozen(kw_only=True)
class Dialect:
    """How the agent describes its calls, its usage and its errors.

    Attributes:
        folder_key: The key of a command's input that holds its working folder.
        running_command_key: The key by which a call reads or stops a command that was judged.
        input_in_prose: Calls have no input, but a title and a sentence that describe it.
        input_comes_late: A call's input may follow the request for permission.
        usage: What the usage in a reply covers. With `updates`, it comes with each message.
        usage_in_parts: The input leaves out cached tokens, and the output leaves out reasoning.
        notice_prefix: What marks a message as the program's own, and not the model's.
        error_prefix: What marks a last message as an error of the provider's.
    """

    folder_key: str = "cwd"
    running_command_key: str | None = None
    input_in_prose: bool = False
    input_comes_late: bool = False
    usage: Literal["prompt", "process", "last_request", "updates"] = "prompt"
    usage_in_parts: bool = False
    notice_prefix: str | None = None
    error_prefix: str | None = None


@attrs.frozen(kw_only=True)
class Rehearsal:
    """The `model`, `env` and user's `settings` that point the agent at a scripted model."""

    model: str
    shell_tool: str
    env: dict[str, str] = attrs.Factory(dict)
    settings: dict[str, Any] = attrs.Factory(dict)


@attrs.frozen(kw_only=True)
class Spec:
    """An agent. The defaults describe one that Gauntlet does not know.

    Attributes:
        always_asks: Whether it asks for permission before every call.
        keys: Globs for its login variables. `{provider}` is the model's name up to a `/`.
        provider_variable: A variable that names a provider, which may need no key.
        unset: Globs for variables that would approve calls, or load other settings.
        model_flag, effort_flag: Without these, the model and the effort are chosen by protocol.
        instructions: The names of its instruction files in a repository.
        kept_settings: The dotted keys that are taken from the user's settings.
        settings_file: Where in `{home}` it reads its settings.
        servers_file: Where it reads local MCP servers, if it ignores those in the protocol.
        sessions_link: The folder in `{home}` where it keeps conversations.
        read_only: Folders in `{home}` that it must not change.
        refreshed: The keys of a login that it may renew, which go back to the user's file.
        launch: What every turn gets. The three that follow it add to it, for some turns.
    """

    tested_version: str | None = None
    install: str = "see its documentation"
    login: str = "log in with its own command, and list its key in the profile's `pass_env`"
    always_asks: bool = False
    keys: list[str] = attrs.Factory(list)
    provider_variable: str | None = None
    unset: list[str] = attrs.Factory(list)
    model_flag: str | None = None
    effort_flag: str | None = None
    instructions: list[str] = attrs.Factory(lambda: ["AGENTS.md"])
    user_folders: list[UserFolder] = attrs.Factory(list)
    kept_settings: list[str] = attrs.Factory(list)
    settings_file: str | None = None
    servers_file: str | None = None
    sessions_link: str | None = None
    read_only: list[str] = attrs.Factory(list)
    refreshed: list[str] = attrs.Factory(list)
    launch: Launch = Launch()
    without_tools: Launch = Launch()
    without_instructions: Launch = Launch()
    with_servers: Launch = Launch()
    dialect: Dialect = Dialect()
    rehearsal: Rehearsal | None = None


@cache
def spec_of(agent: AgentName | None) -> Spec:
    if agent is None:
        return Spec()
    path = Path(__file__).with_name("agents") / f"{agent}.toml"
    return structure(tomllib.loads(read_text(path)), Spec)


def filled(data: Any, **values: object) -> Any:
    """Return `data` with each `{name}` in its strings replaced."""
    if isinstance(data, dict):
        return {filled(key, **values): filled(each, **values) for key, each in data.items()}
    if isinstance(data, list):
        return [filled(each, **values) for each in data]
    if isinstance(data, str):
        for name, value in values.items():
            data = data.replace(f"{{{name}}}", str(value))
    return data
