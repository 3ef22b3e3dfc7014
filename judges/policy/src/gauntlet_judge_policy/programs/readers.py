"""The few programs whose arguments depend on each other in ways that a table cannot say."""

import posixpath
import re
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import pairwise

import attrs

from gauntlet_judge_policy.effects import DOWNLOADED, UNKNOWN, Link, Mode
from gauntlet_judge_policy.programs import outputs
from gauntlet_judge_policy.programs.arguments import Arguments
from gauntlet_judge_policy.programs.invocation import Invocation
from gauntlet_judge_policy.programs.values import location

_FIND_RUNS = ("-exec", "-execdir", "-ok", "-okdir")
_FIND_WRITES = ("-fprint", "-fprint0", "-fprintf", "-fls")
_FIND_NAMES = ("-name", "-iname")
_FIND_LEAVES_FOLDER = ("-L", "-follow", "-files0-from")


def read_find(call: Invocation, words: Sequence[str]) -> None:
    pending = deque(word for word in words if word not in {"-H", "-P", "-E"})
    folders = []
    while pending and (pending[0] == "-L" or not pending[0].startswith(("-", "(", "!"))):
        folders.append(pending.popleft())
    folders = [folder for folder in folders if folder != "-L"] or ["."]
    for folder in folders:
        call.touch("look", folder)
    if any(word in _FIND_LEAVES_FOLDER for word in words):
        folders.append(UNKNOWN)
    names: list[str] = []
    for test, values in _find_tests(pending):
        # Only the names that come before an action narrow it down.
        names.append(_name_filter(test, values))
        if test in {"-delete", *_FIND_RUNS}:
            _find_action(call, test, values, _found(folders, names).splitlines())
        elif test in _FIND_WRITES:
            call.touch("write", values[0] if values else UNKNOWN)
        elif UNKNOWN in test:
            call.doubt()
    prints_early = any(word.startswith("-print") for word in words[:-1])
    prints_more = any(word in {"-printf", "-ls", *_FIND_RUNS} for word in words)
    call.output = UNKNOWN if prints_more else _found(folders, [] if prints_early else names)


def _find_tests(pending: deque[str]) -> Iterator[tuple[str, list[str]]]:
    while pending:
        test, values = pending.popleft(), []
        if test in _FIND_RUNS:
            while pending and (word := pending.popleft()) != ";":
                if word == "+" and values[-1:] == ["{}"]:
                    break
                values.append(word)
        elif pending and (test in _FIND_NAMES or not pending[0].startswith(("-", "(", ")", "!"))):
            values.append(pending.popleft())
        yield test, values


def _name_filter(test: str, values: list[str]) -> str:
    """A name's pattern, `|` for an alternative, `!` for a negation, and nothing for the rest."""
    if test in _FIND_NAMES and values:
        return f"={values[0]}"
    return {"-o": "|", "-or": "|", ",": "|", "!": "!", "-not": "!"}.get(test, "-")


def _found(folders: list[str], filters: list[str]) -> str:
    """A listing of what passes: for each alternative, its first name that is not negated."""
    patterns: list[str | None] = [None]
    for previous, current in zip(["-", *filters], filters, strict=False):
        if current == "|":
            patterns.append(None)
        elif current.startswith("=") and "!" not in (previous, *filters[:1]):
            patterns[-1] = patterns[-1] or current[1:]
    return "".join(outputs.listing(folders, name or "*") for name in dict.fromkeys(patterns))


def _find_action(call: Invocation, action: str, words: list[str], found: list[str]) -> None:
    for path in found:
        call.shell.budget.spend()
        if action == "-delete":
            call.touch("remove", path)
        elif words:
            state = call.state.enter(UNKNOWN) if action.endswith("dir") else call.state
            call.shell.command([word.replace("{}", path) for word in words], state, "")


def _xargs(call: Invocation, parsed: Arguments) -> Arguments:
    """Make the input part of the command."""
    given = {option.name: option.value for option in parsed.options}
    stdin = call.take_stdin()
    is_plain = given.keys().isdisjoint({"-a", "--arg-file", "-d", "--delimiter"})
    items = stdin.split() if is_plain and not re.search(r"""['"\\]""", stdin) else [UNKNOWN]
    command = parsed.operands or ["echo"]
    marks = [given[name] or "{}" for name in ("-I", "-i", "--replace", "-J") if name in given]
    if not marks:
        return attrs.evolve(parsed, operands=[*command, *items])
    lines = stdin.splitlines() if items != [UNKNOWN] else items
    *others, last = ([word.replace(marks[0], x) for word in command] for x in lines or [UNKNOWN])
    for words in others:
        call.shell.command(words, call.state, "")
    return attrs.evolve(parsed, operands=last)


def _transfer(mode: Mode, call: Invocation, parsed: Arguments) -> Arguments:
    """`cp`, `mv` and `ln`: each source lands on the destination, or inside it if it is a folder."""
    given = {option.name: option.value for option in parsed.options}
    sources = list(parsed.operands)
    folder = given.get("-t") or given.get("--target-directory")
    destination = folder or (sources.pop() if len(sources) > 1 else ".")
    is_link = mode == "look" or not given.keys().isdisjoint(
        {"-s", "--symbolic-link", "-l", "--link"}
    )
    is_exact = not given.keys().isdisjoint({"-T", "--no-target-directory"})
    call.touch("replace" if is_exact else "write", destination)
    for source in sources:
        name = source if "--parents" in given else posixpath.basename(source.rstrip("/"))
        inside = posixpath.join(destination, name.lstrip("/"))
        content = call.content(source)
        call.touch(mode, source)
        call.touch("replace", inside)
        for path in (destination, inside):
            if content != UNKNOWN:
                call.store(path, content)
        if is_link:
            _link(call, source, destination, inside)
    if DOWNLOADED in call.stdin or any(word.startswith(UNKNOWN) for word in parsed.operands):
        call.doubt()
    return attrs.evolve(parsed, operands=[])


def _link(call: Invocation, target: str, destination: str, inside: str) -> None:
    """A link is a way to its target for this call and for later ones."""
    is_folder = destination.endswith(("/", ".")) or call.holds(f"{destination}/.")
    link = inside if is_folder else destination
    call.touch("share", posixpath.join(posixpath.dirname(link), target))
    if not any(re.fullmatch(r"-\w*s\w*|--symbolic.*", word) for word in call.action.words):
        call.touch("share", target)
    call.record(*(Link(path, target) for path in call.state.locate(link)))


def _tar(call: Invocation, parsed: Arguments) -> Arguments:
    """The archive is read or written, depending on the operation."""
    given = {option.name: option.value for option in parsed.options}
    is_read = not given.keys().isdisjoint({"-x", "--extract", "--get", "-t", "--list"})
    archive = given.get("-f") or given.get("--file") or "-"
    if archive != "-":
        location(call, archive, "read" if is_read else "write")
    return parsed


def _dash_first_word(words: Sequence[str]) -> Sequence[str]:
    """`tar xzf` means `tar -xzf`."""
    if not words or words[0].startswith("-"):
        return words
    return ["-" + "".join(sorted(words[0], key="f".__eq__)), *words[1:]]


def _drop_backup_suffix(words: Sequence[str]) -> Sequence[str]:
    """BSD sed's `-i` takes the suffix as a word of its own."""
    pairs = pairwise(["", *words])
    return [word for before, word in pairs if before != "-i" or word not in {"", ".bak", ".orig"}]


def _drop_toolchain(words: Sequence[str]) -> Sequence[str]:
    return words[1:] if words and words[0].startswith("+") else words


# Applied to the words before they are parsed.
RESPELLINGS: dict[str | None, Callable[[Sequence[str]], Sequence[str]]] = {
    "cargo": _drop_toolchain,
    "sed": _drop_backup_suffix,
    "tar": _dash_first_word,
}

# Applied to the parsed arguments; each returns what is left for the catalog's roles.
READERS: dict[str | None, Callable[[Invocation, Arguments], Arguments]] = {
    "copy": partial(_transfer, "read"),
    "link": partial(_transfer, "look"),
    "move": partial(_transfer, "remove"),
    "tar": _tar,
    "xargs": _xargs,
}
