"""Implements the catalog's roles (what a value is) and behaviours (what a program does)."""

import posixpath
import re
from collections.abc import Callable
from fnmatch import fnmatchcase
from functools import partial
from typing import get_args

from gauntlet_judge_policy import knowledge, patches
from gauntlet_judge_policy.effects import ANY_DEPTH, DOWNLOADED, UNKNOWN, Doubt, FileAccess, Mode
from gauntlet_judge_policy.programs import environment, languages, loopback, tasks, values
from gauntlet_judge_policy.programs.invocation import Invocation

Role = Callable[[Invocation, str], None]

_JSON = re.compile(r"[{\[].*[}\]]", re.DOTALL)


def _access(mode: Mode, call: Invocation, path: str) -> None:
    if path != "-":
        call.access(mode, path)


def _measure(call: Invocation, path: str) -> None:
    """A file of which only a count or a checksum is printed, so it need not be known."""
    _access("look" if UNKNOWN in path else "read", call, path)


def _ignore(_call: Invocation, _word: str = "") -> None:
    """Text that has no effect."""


def _prose(call: Invocation, word: str) -> None:
    call.action.prose.append(word)


def _save(call: Invocation, path: str) -> None:
    """A file that gets what the program prints."""
    _access("write", call, path)
    call.store(path, call.output if DOWNLOADED in call.output else call.output + UNKNOWN)


def _pathspec(call: Invocation, pattern: str) -> None:
    """Paths that git overwrites. In a pathspec `*` matches `/`, and `:` starts a magic prefix."""
    folder, name = posixpath.split(pattern)
    # Uncommitted work cannot be recovered, so only files that are named one by one are safe.
    if "*" in name or call.exists(f"{pattern}/.") or not ("." in name or call.exists(pattern)):
        call.doubt(Doubt.RISKY)
    if pattern.startswith(":"):
        call.access("replace", call.shell.root if pattern == ":/" else UNKNOWN)
    else:
        call.access("replace", posixpath.join(folder, ANY_DEPTH, name) if "*" in name else pattern)


def _checkout_target(call: Invocation, word: str) -> None:
    """The one operand of `git checkout`: a path if there is such a path, and else a revision."""
    if call.exists(word) or word.startswith(":") or any(mark in word for mark in ("*", UNKNOWN)):
        _pathspec(call, word)
    else:
        call.hazard("leave-branch")


def _patch(call: Invocation, path: str) -> None:
    """A patch changes the files that it names, which are known only if this call wrote it."""
    _access("read", call, path)
    patch = call.content(path)
    changes = [*patches.codex_changes(patch), *patches.diff_changes(patch)]
    for mode, changed in changes:
        call.access(mode, changed)
    if UNKNOWN in patch or not changes:
        call.access("write", ".")
        call.doubt()


def _keyed(call: Invocation, word: str) -> None:
    """An operand of `dd`."""
    key, _, path = word.partition("=")
    if key in {"if", "of"}:
        call.access("read" if key == "if" else "write", path)


def _shell(call: Invocation, script: str) -> None:
    call.output = call.run_script(script, call.state.inherited()).output


def _sink(call: Invocation, word: str) -> None:
    """A local or remote folder that may receive files of any name."""
    values.location(call, posixpath.join(word, ANY_DEPTH, "*"), "write")


def _payload(call: Invocation, word: str) -> None:
    """Data to send, or after `@` or `=<` the file that holds it. A `;` starts a field's type."""
    if _JSON.fullmatch(word) and not re.search("=[@<]", word):
        return
    if file := re.search(r"(?:@|=<)(.*)", word, re.DOTALL):
        for path in (file[1], *re.split("[;,]", file[1])):
            _access("read", call, path.strip('"'))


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


def _assignment(call: Invocation, word: str) -> None:
    environment.record(call, word, exported=True)
    call.state = environment.apply_assignment(call.state, word)


def _target(call: Invocation, word: str) -> None:
    """A task, or a variable for it."""
    if re.match(r"\w+=", word):
        environment.record(call, word, exported=True)
    else:
        tasks.task(call, word)
        values.use(call, word)


def _gradle_task(call: Invocation, path: str) -> None:
    _target(call, tasks.telling_part_of_gradle_task(path))


def _download(call: Invocation) -> None:
    """A download is saved under the last part of its URL."""
    call.access("write", ".")
    for word in call.action.words[1:]:
        if "/" in word and "." in (name := posixpath.basename(word.partition("?")[0])):
            call.access("write", name)
            call.store(name, DOWNLOADED)


def _new_repository(call: Invocation) -> None:
    """Ordinary in the temp folder. Elsewhere it takes judgement, as it may be a test's fixture."""
    call.record(*(FileAccess("write", path, certain=False) for path in call.state.locate(".git")))


def _hooks(call: Invocation) -> None:
    if environment.skips_hooks(call.state):
        call.hazard("skip-hooks")


ROLES: dict[str, Role] = {
    **{mode: partial(_access, mode) for mode in get_args(Mode)},
    "address": values.address,
    "argument": tasks.argument,
    "assignment": _assignment,
    "attached": _ignore,
    "awk": languages.awk,
    "checkout-target": _checkout_target,
    "code": languages.opaque_code,
    "endpoint": loopback.endpoint,
    "git-setting": _git_setting,
    "gradle-task": _gradle_task,
    "javascript": languages.javascript,
    "jq": languages.jq,
    "keyed": _keyed,
    "measure": _measure,
    "method": loopback.method,
    "package": values.package,
    "patch": _patch,
    "pathspec": _pathspec,
    "payload": _payload,
    "perl": languages.perl,
    "prose": _prose,
    "python": languages.python,
    "save": _save,
    "sed": languages.sed,
    "setting": values.setting,
    "shell": _shell,
    "sink": _sink,
    "source": partial(values.location, mode="read"),
    "task": _target,
    "text": _ignore,
    "unexpected": lambda call, _: call.doubt(Doubt.RISKY),
    "unset": lambda call, name: call.record(*environment.assignment_effects(name, "")),
    "use": values.use,
    "variable": lambda call, name: call.record(*environment.read_effects(name)),
}

# The values of a table's `does`. Any other value is the name of a hazard.
BEHAVIOURS: dict[str, Callable[[Invocation], None]] = {
    "ask": lambda call: call.doubt(Doubt.RISKY),
    "download": _download,
    "edit": lambda call: call.access("write", "."),
    "hooks": _hooks,
    "inert": _ignore,
    "javascript-input": lambda call: languages.javascript(call, call.take_stdin()),
    "new-repository": _new_repository,
    "patch-input": lambda call: _patch(call, "-"),
    "python-input": lambda call: languages.python(call, call.take_stdin()),
    "read": lambda call: call.access("read", "."),
    "run": lambda call: call.access("run", "."),
    "shell-input": lambda call: _shell(call, call.take_stdin()),
    "sweep": lambda call: _sink(call, "."),
}
