"""Shell builtins that change the shell's state, or whose output can be computed."""

import os
import posixpath
import re
from collections.abc import Callable

import attrs

from gauntlet_judge_policy.effects import ANY_DEPTH, DOWNLOADED, UNKNOWN
from gauntlet_judge_policy.programs import environment
from gauntlet_judge_policy.programs.invocation import Invocation
from gauntlet_judge_policy.shell.lexer import unescape
from gauntlet_judge_policy.shell.state import Outcome

DECLARATIONS = ("export", "declare", "typeset", "local", "readonly")

_ACTIVATE = re.compile(r"(^|/)bin/activate$")
_SAFE_SETTING = re.compile(r"[-+][euxvoE]+|pipefail|errexit|nounset|xtrace")
_PLAIN_FORMAT = re.compile(r"[^%]*(%s[^%]*)?")


def _cd(call: Invocation, arguments: list[str]) -> Outcome:
    state = call.state
    operands = [word for word in arguments if word not in {"-L", "--"}] or [state.value("HOME")]
    target = state.value("OLDPWD") if operands == ["-"] else operands[0]
    if len(operands) > 1 or target.startswith(("-", "+")):
        target = UNKNOWN
    # `cd` resolves `..` textually, without following symlinks.
    folders = tuple(
        UNKNOWN if UNKNOWN in path else posixpath.normpath(path) for path in state.locate(target)
    )
    call.access("look", target)
    moved = attrs.evolve(state.assign("OLDPWD", state.folder), folders=folders)
    cannot_fail = not call.shell.has_removed and all(map(os.path.isdir, folders))
    return Outcome(moved, moved if cannot_fail else state, "")


def _pushd(call: Invocation, arguments: list[str]) -> Outcome:
    outcome = _cd(call, arguments or [UNKNOWN])
    return Outcome(outcome.succeeded.assign("DIRSTACK", call.state.folder), outcome.failed)


def _popd(call: Invocation, arguments: list[str]) -> Outcome:
    outcome = _cd(call, [UNKNOWN if arguments else call.state.value("DIRSTACK")])
    return Outcome.of(outcome.state.assign("DIRSTACK", UNKNOWN))


def _declare(call: Invocation, arguments: list[str]) -> Outcome:
    # Without names it prints the environment; most options change what a name means.
    if not arguments or call.action.words[0] != "export":
        call.doubt()
    for word in arguments:
        assignment = word if "=" in word else f"{word}={call.state.value(word)}"
        environment.record(call, assignment, exported=True)
        call.state = environment.apply_assignment(call.state, assignment)
    return Outcome.of(call.state, "")


def _unset(call: Invocation, arguments: list[str]) -> Outcome:
    return _bind(call, [word for word in arguments if word not in {"-v", "-f"}], UNKNOWN)


def _read(call: Invocation, arguments: list[str]) -> Outcome:
    names = [word for word in arguments if word not in {"-r", "-d", ""}] or ["REPLY"]
    line = call.stdin.strip()
    is_listing = len(names) == 1 and ANY_DEPTH in line and "\n" not in line
    return _bind(call, names, line if is_listing or DOWNLOADED in line else UNKNOWN)


def _bind(call: Invocation, names: list[str], value: str) -> Outcome:
    for name in names:
        call.record(*environment.assignment_effects(name, value))
        call.state = call.state.assign(name, value)
    return Outcome.of(call.state, "")


def _set(call: Invocation, arguments: list[str]) -> Outcome:
    if not (arguments and all(map(_SAFE_SETTING.fullmatch, arguments))):
        call.doubt()
    return Outcome.of(call.state, "")


def _exit(call: Invocation, arguments: list[str]) -> Outcome:
    if len(arguments) > 1:  # bash prints an error and continues.
        return Outcome.of(call.state, "")
    return Outcome.of(attrs.evolve(call.state, reachable=False), "")


def _jump(call: Invocation, _: list[str]) -> Outcome:
    call.shell.jumps.append(call.state)
    return Outcome.of(call.state, "")


def _eval(call: Invocation, arguments: list[str]) -> Outcome:
    return call.run_script(" ".join(arguments), call.state)


def _source(call: Invocation, arguments: list[str]) -> Outcome:
    path = arguments[0] if arguments else UNKNOWN
    if path.removesuffix("/activate") not in call.shell.tool_folders:
        call.access("run", path)
    if _ACTIVATE.search(path) and call.content(path) == UNKNOWN:
        return Outcome.of(call.state)
    return call.run_script(call.content(path), call.state)


def _trap(call: Invocation, arguments: list[str]) -> Outcome:
    # Its script runs later, in a state that cannot be known here.
    call.doubt()
    for script in arguments[:2]:
        call.run_script(script, call.state)
    return Outcome.of(call.state, "")


def _alias(call: Invocation, arguments: list[str]) -> Outcome:
    return _trap(call, [word.partition("=")[2] for word in arguments])


def _command(call: Invocation, arguments: list[str]) -> Outcome:
    """`command`, `builtin` and `time`, which run a builtin in the shell itself."""
    words = arguments[1:] if arguments[:1] in (["-p"], ["--"]) else arguments
    if not words or (words[0] in {"-v", "-V"} and call.action.words[0] == "command"):
        return Outcome.of(call.state)
    if words[0].startswith("-") or "=" in words[0]:
        words = ["env", *words]
    return call.run_command(words, call.state, call.stdin)


def _echo(call: Invocation, arguments: list[str]) -> Outcome:
    call.action.prose += arguments
    text = " ".join(arguments) + "\n"
    if arguments and re.fullmatch("-[neE]+", arguments[0]):
        text = " ".join(arguments[1:]) + ("" if "n" in arguments[0] else "\n")
    # Shells differ on whether `echo` reads escapes.
    return Outcome.of(call.state, unescape(text) + UNKNOWN if "\\" in text else text)


def _printf(call: Invocation, arguments: list[str]) -> Outcome:
    call.action.prose += arguments
    if arguments[:1] == ["--"]:
        arguments = arguments[1:]
    template, *values = arguments or [""]
    if template.startswith(("-v", UNKNOWN)):
        call.doubt()
    if not _PLAIN_FORMAT.fullmatch(template):
        return Outcome.of(call.state, DOWNLOADED if DOWNLOADED in "".join(values) else UNKNOWN)
    before, placeholder, after = unescape(template).partition("%s")
    call.shell.budget.spend(len(template) * len(values) // 200)
    lines = [before + value + after for value in values] if placeholder else []
    return Outcome.of(call.state, "".join(lines) or before + after)


BUILTINS: dict[str, Callable[[Invocation, list[str]], Outcome]] = {
    **dict.fromkeys(DECLARATIONS, _declare),
    **dict.fromkeys(("command", "builtin", "time"), _command),
    **dict.fromkeys(("break", "continue"), _jump),
    **dict.fromkeys(("source", "."), _source),
    "alias": _alias,
    "cd": _cd,
    "echo": _echo,
    "eval": _eval,
    "exit": _exit,
    "popd": _popd,
    "printf": _printf,
    "pushd": _pushd,
    "read": _read,
    "set": _set,
    "trap": _trap,
    "unset": _unset,
}
