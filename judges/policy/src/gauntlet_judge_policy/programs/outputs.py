"""Predicts a program's output, where a later command may use it as paths or as code."""

import posixpath
import re
from collections.abc import Callable, Sequence

from gauntlet_judge_policy.effects import ANY_DEPTH, DOWNLOADED, UNKNOWN
from gauntlet_judge_policy.programs.invocation import Invocation
from gauntlet_judge_policy.shell.lexer import ANY_NUMBER

_PATH_ROLES = ("read", "look", "measure", "use")
# Not a request for help, whose examples `eval` would run.
_PLAIN_ARGUMENT = re.compile(r"(?!-h$|--help$)[\w./=-]+")
_NUMBERED_LINES = f"{ANY_NUMBER}:{UNKNOWN}\n"


def predict_output(
    call: Invocation, kind: str | None, by_role: Sequence[tuple[str, list[str]]]
) -> str:
    """Return the output for the catalog's `prints` value `kind`, given the operands by role."""
    paths = [word for role, words in by_role if role in _PATH_ROLES for word in words]
    output = OUTPUTS[kind](call, paths) if kind else UNKNOWN
    if output == UNKNOWN and any(DOWNLOADED in call.content(path) for path in paths):
        return DOWNLOADED
    return output


def listing(folders: Sequence[str], name: str = "*") -> str:
    """Return globs for all paths below `folders` whose last part matches `name`."""
    return "".join(posixpath.join(folder, ANY_DEPTH, name) + "\n" for folder in folders or ["."])


def is_listing(text: str) -> bool:
    """Whether `text` only has lines that `listing` made."""
    lines = text.splitlines()
    return bool(lines) and all(ANY_DEPTH in line for line in lines)


def _content(call: Invocation, paths: list[str]) -> str:
    contents = [call.content(path) for path in paths or ["-"]]
    call.shell.budget.spend(sum(map(len, contents)) // 1_000)
    # Anything may have changed a file since this call wrote it.
    is_exact = all(path == "-" or path.startswith("/dev/") for path in paths)
    text = "".join(contents)
    return text if is_exact or UNKNOWN in text else text + UNKNOWN


def _some_lines(call: Invocation, paths: list[str]) -> str:
    """A filter such as `head` or `sort` turns a list of paths into a list of the same paths."""
    keeps_its_form = is_listing(call.stdin) or call.stdin == _NUMBERED_LINES
    return call.stdin if keeps_its_form and not paths else UNKNOWN


def _entries(_: Invocation, paths: list[str]) -> str:
    """`ls` prints a file's path as it was given, but only the names of what a folder holds."""
    if paths and all(re.search(r"\*\.\w+$", path) for path in paths):
        parts = map(posixpath.split, paths)
        return "".join(listing([folder or "."], name) for folder, name in parts)
    return listing(list(dict.fromkeys([".", *paths])))


def _numbered(call: Invocation, paths: list[str]) -> str:
    """With several files, `grep -n` starts each line with a file's name instead."""
    is_one_file = len(paths) <= 1 and not re.search(r"[\0*?[]", "".join(paths))
    is_downloaded = any(DOWNLOADED in call.content(path) for path in paths)
    return _NUMBERED_LINES if is_one_file and not is_downloaded else UNKNOWN


def _first_field(call: Invocation, paths: list[str]) -> str:
    return ANY_NUMBER + "\n" if call.stdin == _NUMBERED_LINES and not paths else UNKNOWN


def _of_path(function: Callable[[str], str]) -> Callable[[Invocation, list[str]], str]:
    def output(_: Invocation, paths: list[str]) -> str:
        is_plain = len(paths) == 1 and not re.search(r"[\0*?[]", paths[0])
        return (function(paths[0].rstrip("/") or "/") or ".") + "\n" if is_plain else UNKNOWN

    return output


def _root(call: Invocation, _: list[str]) -> str:
    root = call.shell.root
    return root + "\n" if f"{call.state.folder}/".startswith(f"{root}/") else UNKNOWN


def _shell_setup(call: Invocation, _paths: list[str]) -> str:
    """A version manager's script only chooses a toolchain, but it may repeat its arguments."""
    return "true\n" if all(map(_PLAIN_ARGUMENT.fullmatch, call.action.words)) else UNKNOWN


OUTPUTS: dict[str, Callable[[Invocation, list[str]], str]] = {
    "basename": _of_path(posixpath.basename),
    "content": _content,
    "dirname": _of_path(posixpath.dirname),
    "download": lambda _call, _paths: DOWNLOADED,
    "entries": _entries,
    "first-field": _first_field,
    "flags": lambda _call, _paths: "-I/usr/include\n",
    "folder": lambda call, _: call.state.folder + "\n",
    # Go's defaults. Wherever they really are, they are outside the tree and only to be read.
    "go-modules": lambda call, _: call.state.value("HOME") + "/go/pkg/mod\n",
    "go-path": lambda call, _: call.state.value("HOME") + "/go\n",
    "lines": _some_lines,
    "name": lambda _call, _paths: "*\n",
    "number": lambda _call, _paths: ANY_NUMBER + "\n",
    "numbered": _numbered,
    "paths": lambda _, paths: listing(paths),
    "root": _root,
    "scratch": lambda call, _: f"{call.shell.scratch}/tmp.{len(call.action.words)}XXXXXX\n",
    "shell-setup": _shell_setup,
    "tracked": lambda call, _: listing([call.shell.root]),
    "unknown": lambda _call, _paths: UNKNOWN,
}
