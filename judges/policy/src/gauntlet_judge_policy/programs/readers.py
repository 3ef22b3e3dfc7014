"""Argument parsing for the few programs that a catalog table cannot describe."""

import posixpath
import re
from collections.abc import Callable, Sequence
from functools import partial
from itertools import pairwise

import attrs

from gauntlet_judge_policy.effects import ANY_DEPTH, UNKNOWN, Doubt, Link, Mode
from gauntlet_judge_policy.programs import values
from gauntlet_judge_policy.programs.arguments import Arguments
from gauntlet_judge_policy.programs.invocation import Invocation

_SQLITE_DISPLAY = {"readonly", "header", "column", "json", "csv", "line", "box", "table"}
_SQLITE_QUERY = re.compile(
    r"\s*select\b[^;\0]*;?\s*|\.(tables|schema|indexes)( \w+)?", re.IGNORECASE
)
_SQLITE_ESCAPE = re.compile(r"(read|write|zip)file|fsdir|load_extension|\bedit\b", re.IGNORECASE)


def _xargs(call: Invocation, parsed: Arguments) -> Arguments:
    """Make the input part of the command."""
    stdin = call.take_stdin()
    if parsed.has("-a", "--arg-file", "-d", "--delimiter") or re.search(r"""['"\\]""", stdin):
        stdin = UNKNOWN
    command = parsed.operands or ["echo"]
    replacing = ("-I", "-i", "--replace", "-J")
    if not parsed.has(*replacing):
        return attrs.evolve(parsed, operands=[*command, *stdin.split()])
    mark = parsed.value(*replacing) or "{}"
    *others, last = (call.substitute(command, mark, line.strip()) for line in stdin.splitlines())
    for words in others:
        call.run_command(words, call.state)
    return attrs.evolve(parsed, operands=last)


def _transfer(mode: Mode, call: Invocation, parsed: Arguments) -> Arguments:
    """`cp`, `mv` and `ln`: each source goes to the destination, or inside it if it is a folder."""
    sources = list(parsed.operands)
    folder = parsed.value("-t", "--target-directory")
    destination = folder or (sources.pop() if len(sources) > 1 else ".")
    is_folder = posixpath.basename(destination) == "." or call.exists(f"{destination}/.")
    if parsed.has("-T", "--no-target-directory"):
        is_folder = False
    call.access("write", destination)
    if not is_folder:
        call.access("share", destination)
    for source in sources:
        name = source if parsed.has("--parents") else posixpath.basename(source.rstrip("/"))
        inside = posixpath.join(destination, name.lstrip("/"))
        content = call.content(source)
        call.access(mode, source)
        call.access("replace", posixpath.join(inside, ANY_DEPTH, "*") if name == "." else inside)
        if content != UNKNOWN:
            call.store(destination, content)
            call.store(inside, content)
        if mode == "look" or parsed.has("-s", "--symbolic-link", "-l", "--link"):
            link = inside if is_folder or destination.endswith("/") else destination
            _link(call, parsed, source, link)
    return attrs.evolve(parsed, operands=[])


def _link(call: Invocation, parsed: Arguments, target: str, link: str) -> None:
    """A link gives access to its target, in this call and in later ones."""
    is_symbolic = parsed.has("-s", "--symbolic", "--symbolic-link")
    if not is_symbolic or parsed.has("-r", "--relative"):
        target = call.state.locate(target)[0]
    call.access("share", posixpath.join(posixpath.dirname(link), target))
    call.record(*(Link(path, target) for path in call.state.locate(link)))


def _tar(call: Invocation, parsed: Arguments) -> Arguments:
    """The archive is read or written, depending on the operation."""
    is_read = parsed.has("-x", "--extract", "--get", "-t", "--list")
    archive = parsed.value("-f", "--file") or "-"
    if archive != "-":
        values.location(call, archive, "read" if is_read else "write")
    return parsed


def _sqlite(call: Invocation, parsed: Arguments) -> Arguments:
    """Only a single query, with no function that reaches a file or a program, is ordinary."""
    query = parsed.operands[1] if len(parsed.operands) == 2 else UNKNOWN
    options = {option.name.lstrip("-") for option in parsed.options}
    is_query = _SQLITE_QUERY.fullmatch(query) and not _SQLITE_ESCAPE.search(query)
    if not is_query or options - _SQLITE_DISPLAY or parsed.operands[0].startswith("file:"):
        call.doubt(Doubt.RISKY)
    return parsed


def _dash_first_word(words: Sequence[str]) -> Sequence[str]:
    """`tar xfC a b` means `tar -x -f a -C b`."""
    if not words or words[0].startswith("-"):
        return words
    rest, options = list(words[1:]), []
    for letter in words[0]:
        options.append(f"-{letter}")
        if letter in "fCTXIF" and rest:
            options.append(rest.pop(0))
    return [*options, *rest]


def _drop_backup_suffix(words: Sequence[str]) -> Sequence[str]:
    """BSD sed's `-i` takes the suffix as a word of its own."""
    pairs = pairwise(["", *words])
    return [word for before, word in pairs if before != "-i" or word not in {"", ".bak", ".orig"}]


def _drop_toolchain(words: Sequence[str]) -> Sequence[str]:
    return words[1:] if words and words[0].startswith("+") else words


# Applied to the words before they are parsed.
PREPROCESSORS: dict[str | None, Callable[[Sequence[str]], Sequence[str]]] = {
    "cargo": _drop_toolchain,
    "sed": _drop_backup_suffix,
    "tar": _dash_first_word,
}

# Applied to the parsed arguments; each returns what is left for the catalog's roles.
READERS: dict[str | None, Callable[[Invocation, Arguments], Arguments]] = {
    "copy": partial(_transfer, "read"),
    "link": partial(_transfer, "look"),
    "move": partial(_transfer, "remove"),
    "sqlite": _sqlite,
    "tar": _tar,
    "xargs": _xargs,
}
