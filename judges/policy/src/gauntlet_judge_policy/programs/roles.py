"""What a program does with a value, by the role that the catalog gives it."""

import posixpath
import re
from collections.abc import Callable
from fnmatch import fnmatchcase
from functools import partial
from typing import get_args

from gauntlet_judge_policy import knowledge, patches
from gauntlet_judge_policy.effects import ANY_DEPTH, DOWNLOADED, UNKNOWN, Doubt, Mode
from gauntlet_judge_policy.programs import environment, languages, values
from gauntlet_judge_policy.programs.invocation import Invocation

Role = Callable[[Invocation, str], None]


def _touch(mode: Mode, call: Invocation, path: str) -> None:
    if path != "-":
        call.touch(mode, path)


def _text(call: Invocation, word: str) -> None:
    call.action.prose.add(word)


def _save(call: Invocation, path: str) -> None:
    """A file that gets what the program prints."""
    _touch("write", call, path)
    call.store(path, call.output if DOWNLOADED in call.output else call.output + UNKNOWN)


def _pathspec(call: Invocation, pattern: str) -> None:
    """Paths that git overwrites. Its `*` crosses folders, and `:` starts a magic word."""
    folder, name = posixpath.split(pattern)
    if pattern.startswith(":"):
        call.touch("replace", call.shell.root if pattern == ":/" else UNKNOWN)
    else:
        call.touch("replace", posixpath.join(folder, ANY_DEPTH, name) if "*" in name else pattern)


def _unpack(call: Invocation, folder: str) -> None:
    """A folder that gets files of any name."""
    call.touch("write", posixpath.join(folder, ANY_DEPTH, "*"))


def _patch(call: Invocation, path: str) -> None:
    """A patch changes the files that it names, which are known only if this call wrote it."""
    _touch("read", call, path)
    patch = call.content(path)
    changes = [*patches.codex_changes(patch), *patches.diff_changes(patch)]
    for mode, changed in changes:
        call.touch(mode, changed)
    if UNKNOWN in patch or not changes:
        call.touch("write", ".")
        call.doubt()


def _keyed(call: Invocation, word: str) -> None:
    """An operand of `dd`."""
    key, _, path = word.partition("=")
    if key in {"if", "of"}:
        call.touch("read" if key == "if" else "write", path)


def _chdir(call: Invocation, path: str) -> None:
    call.state = call.state.enter(path)


def _shell(call: Invocation, script: str) -> None:
    call.output = call.run_script(script, call.stdin).output


def _code(call: Invocation, code: str) -> None:
    """A program in a language that the rung does not read."""
    if DOWNLOADED in code:
        call.hazard("pipe-to-shell")
    call.record(Doubt(unfamiliar=UNKNOWN not in code))


def _payload(call: Invocation, word: str) -> None:
    """Data to send, or with `@` the file that holds it."""
    _, at, path = word.partition("@")
    if at:
        _touch("read", call, path)


def _git_setting(call: Invocation, setting: str) -> None:
    known = knowledge.load("variables")["git"]
    verdicts = [
        verdict
        for verdict, globs in known.items()
        if any(fnmatchcase(setting.lower(), glob) for glob in globs.split())
    ]
    if not verdicts:
        call.doubt()
    elif verdicts[0] != "harmless":
        call.hazard(verdicts[0])


def _variable(call: Invocation, name: str) -> None:
    call.record(*environment.reading(name))


def _assignment(call: Invocation, word: str) -> None:
    environment.record(call, word, exported=True)
    call.state = environment.assigned(call.state, word)


def _target(call: Invocation, word: str) -> None:
    """A task, or a variable for it."""
    if re.match(r"\w+=", word):
        environment.record(call, word, exported=True)
    else:
        values.task(call, word)
        values.use(call, word)


ROLES: dict[str, Role] = {
    **{mode: partial(_touch, mode) for mode in get_args(Mode)},
    "address": values.address,
    "argument": values.argument,
    "assignment": _assignment,
    "attached": _text,
    "awk": languages.awk,
    "chdir": _chdir,
    "code": _code,
    "git-setting": _git_setting,
    "jq": languages.jq,
    "keyed": _keyed,
    "patch": _patch,
    "unpack": _unpack,
    "package": values.package,
    "pathspec": _pathspec,
    "payload": _payload,
    "perl": languages.perl,
    "python": languages.python,
    "save": _save,
    "sed": languages.sed,
    "setting": values.setting,
    "shell": _shell,
    "sink": partial(values.location, mode="replace"),
    "source": partial(values.location, mode="read"),
    "task": _target,
    "text": _text,
    "unexpected": lambda call, _: call.record(Doubt(unfamiliar=True)),
    "unset": lambda call, name: call.record(*environment.assigning(name, "")),
    "use": values.use,
    "variable": _variable,
}
