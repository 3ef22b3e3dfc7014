"""The effects of setting or reading an environment variable."""

import re
from collections.abc import Sequence
from fnmatch import translate

from gauntlet_judge_policy import knowledge
from gauntlet_judge_policy.effects import UNKNOWN, Doubt, Effect, NetworkAccess
from gauntlet_judge_policy.network import host_of
from gauntlet_judge_policy.programs import values
from gauntlet_judge_policy.programs.invocation import Invocation
from gauntlet_judge_policy.shell.lexer import ANY_NUMBER
from gauntlet_judge_policy.shell.state import State


def _any_of(globs: str) -> re.Pattern[str]:
    return re.compile("|".join(map(translate, globs.split())))


_KNOWN = knowledge.load("variables")
_CONTROLLING, _HARMLESS, _SECRET, _NUMERIC, _SKIPS_HOOKS = (
    _any_of(_KNOWN[key]) for key in ("controlling", "harmless", "secret", "numeric", "skip_hooks")
)
_TOOLCHAIN = _any_of(_KNOWN["toolchains"])
_SERVER = _any_of(_KNOWN["servers"])
_PLAIN_PATH = re.compile(r"/[\w./+-]+")
_BUILD_COMMAND = re.compile(r"(npm|pnpm|yarn|bun|npx \w+)( run)? build")
_NAME = re.compile(r"[A-Za-z_]\w*", re.ASCII)
# Arithmetic on such a value would run the command in it.
_SUBSCRIPT_WITH_COMMAND = re.compile(r"\[[^][]*(\$\(|`)")


def value(state: State, name: str) -> str:
    return ANY_NUMBER if _NUMERIC.match(name) else state.value(name)


def read_effects(name: str) -> list[Effect]:
    """The effects of expanding a variable that comes from outside the script."""
    return [Doubt.UNRESOLVED] if _SECRET.match(name) else []


def assignment_effects(name: str, new_value: str) -> list[Effect]:
    assignment = f"{name}={new_value}"
    if _HARMLESS.match(assignment):
        return []
    is_plain = _NAME.fullmatch(name) and not _SUBSCRIPT_WITH_COMMAND.search(new_value)
    controls = _CONTROLLING.match(name) or _SKIPS_HOOKS.match(assignment)
    return [] if is_plain and not controls else [Doubt.UNRESOLVED]


def only_affects(words: Sequence[str], assignment: str) -> bool:
    """Whether `assignment` is harmless before this command, though it is not before others."""
    if assignment == "NODE_ENV=production":
        return bool(_BUILD_COMMAND.fullmatch(" ".join(words)))
    return list(words[:1]) == ["read"] and bool(re.fullmatch(r"IFS=[,:;=|\s]*", assignment))


def skips_hooks(state: State) -> bool:
    return any(_SKIPS_HOOKS.match(f"{name}={text}") for name, text in state.variables.items())


def apply_assignment(state: State, assignment: str) -> State:
    name, _, new_value = assignment.partition("=")
    if name.endswith("+"):
        return state.assign(name[:-1], state.value(name[:-1]) + new_value)
    return state.assign(name, new_value)


def record(call: Invocation, assignment: str, *, exported: bool) -> None:
    """Record the effects of `NAME=value`. A program may use the value as a path or an address."""
    name, _, new_value = assignment.partition("=")
    if name == "PATH" and UNKNOWN in (folders := new_value.split(":")) and len(folders) > 1:
        folders.remove(UNKNOWN)
        for folder in (each for each in folders if each not in call.shell.tool_folders):
            is_installed = folder.endswith("/bin") and not folder.startswith(call.shell.root)
            call.access("read" if is_installed and folder.startswith("/") else "run", folder)
        return
    if name == "TMPDIR" and _PLAIN_PATH.fullmatch(new_value):
        call.access("use", new_value)
        return
    if _TOOLCHAIN.match(name) and _PLAIN_PATH.fullmatch(new_value):
        call.access("read", new_value)
        return
    call.record(*assignment_effects(name.removesuffix("+"), new_value))
    if exported and _SERVER.match(name) and new_value[:1] not in {"", "/"}:
        call.record(NetworkAccess(host_of(new_value), certain=False))
    if exported and not _HARMLESS.match(assignment):
        is_list = name.endswith("PATH")
        for part in new_value.split(":") if is_list else [new_value]:
            if not (is_list and part == UNKNOWN):
                values.setting(call, part)
