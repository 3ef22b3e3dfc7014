"""Judges the inline code of a confined agent by what its names and strings show.

The sandbox limits such code as it limits a script that the agent wrote. But it does not guard the
protected files in the tree, or git's refs, so code that shows any sign of those stays in doubt.
"""

import os
import re
from collections.abc import Collection, Iterator, Sequence

import attrs

from gauntlet_judge_policy import knowledge
from gauntlet_judge_policy.effects import ANY_DEPTH, UNKNOWN, Doubt, FileAccess, NetworkAccess
from gauntlet_judge_policy.network import host_of
from gauntlet_judge_policy.programs import environment, values
from gauntlet_judge_policy.programs.invocation import Invocation

MAX_CHARS = 100_000

_MAX_PATHS = 400
_MAX_PATH_CHARS = 300
_KNOWN = knowledge.word_sets("inline")
_SUSPECT = _KNOWN["starts"] | _KNOWN["removes"] | _KNOWN["reaches"] | _KNOWN["wanders"]
_RISKY = knowledge.word_sets("words")["risky"]
_URL = re.compile(r"(?:https?|wss?)://\S*")
_VARIABLE = re.compile(
    r"""\b(?:environb?|getenvb?|putenv|ENVIRON|process\s*+\.\s*+env|meta\.env)\b
    (?: (?:\.get|\.setdefault)?[(\[]\s*+['"](\w+)['"] | \.([A-Z_]+)\b )?""",
    re.VERBOSE,
)


@attrs.frozen(kw_only=True)
class Signs:
    """What a piece of code shows.

    `writes` is for a write that has no name, such as awk's `>`. `commands` are those that it runs,
    if it spells them all out.
    """

    names: Collection[str]
    strings: Collection[str]
    modules: Collection[str] = ()
    writes: bool = False
    commands: Collection[Sequence[str]] = ()


def record(call: Invocation, code: str, signs: Signs) -> None:
    """Record the effects that `code` may have. Its paths and hosts are not certain."""
    call.action.runs_inline_code = True
    call.access("run", ".")
    for words in signs.commands:
        call.run_command(words, call.state, UNKNOWN)
    arguments = [word for word in call.action.words[1:] if word != code]
    strings = {*signs.strings, *arguments, *(word.partition("=")[2] for word in arguments)}
    paths = sorted({path for text in strings for path in _paths(call, text)})
    modules = {word for module in signs.modules for word in values.words_in(module)}
    if (
        not _SUSPECT.isdisjoint(signs.names)
        or not _RISKY.isdisjoint(modules)
        or not all(map(_is_plain_variable, _VARIABLE.finditer(code)))
        or len(paths) > _MAX_PATHS
        or any(UNKNOWN in word for word in arguments)
    ):
        call.doubt(Doubt.RISKY)
        return
    if not _KNOWN["connects"].isdisjoint(signs.names):
        hosts = [host_of(url) for text in strings for url in _URL.findall(text)]
        call.record(*(NetworkAccess(host, certain=False) for host in hosts or [UNKNOWN]))
    writes = signs.writes or not _KNOWN["writes"].isdisjoint(signs.names)
    if writes:
        _record_writing(call, signs, arguments)
    for path in paths:
        call.shell.budget.spend()
        # A folder may be joined with any name, so `share` checks all that it holds.
        call.record(
            *(
                FileAccess("share" if writes else "use", place, certain=False)
                for place in call.state.locate(path)
            )
        )


def _record_writing(call: Invocation, signs: Signs, arguments: list[str]) -> None:
    call.record(FileAccess("write", call.state.folders[0], certain=False))
    is_given_files = ANY_DEPTH in call.stdin or any("*" in word for word in arguments)
    if is_given_files or not _KNOWN["searches"].isdisjoint(signs.names):
        call.doubt(Doubt.RISKY)


def _is_plain_variable(use: re.Match[str]) -> bool:
    """Whether the code names one variable, which is neither secret nor in control of anything."""
    name = use[1] or use[2] or UNKNOWN
    return not (environment.read_effects(name) or environment.assignment_effects(name, UNKNOWN))


def _paths(call: Invocation, text: str) -> Iterator[str]:
    """Yield the paths that a string may stand for. Code does not expand globs in them."""
    if re.search(r"[\n\0]", text) or len(text) > _MAX_PATH_CHARS or text.strip("/") in {"", "."}:
        return
    path = re.sub(r"[*?[]", "_", text.removeprefix("file://"))
    if path == "~" or path.startswith("~/"):
        yield call.state.value("HOME") + path[1:]
    elif path.startswith("/"):
        top = path.split("/")[1]
        yield path.lstrip("/")  # It may be joined to the tree's path.
        if top in _KNOWN["top_folders"] or _is_on_the_way(call, top):
            yield path
    else:
        yield path


def _is_on_the_way(call: Invocation, top: str) -> bool:
    """Whether `/top` is a real folder, or the one that holds the tree."""
    holds_tree = f"{call.shell.root}/".startswith(f"/{top}/")
    return bool(top) and (holds_tree or os.path.lexists(f"/{top}"))
