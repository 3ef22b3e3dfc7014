"""Traces `find`. Its results are approximated by their folder and name pattern."""

from collections import deque
from collections.abc import Iterator, Sequence
from itertools import pairwise

import attrs

from gauntlet_judge_policy.effects import UNKNOWN
from gauntlet_judge_policy.programs import outputs
from gauntlet_judge_policy.programs.invocation import Invocation

_RUNS = ("-exec", "-execdir", "-ok", "-okdir")
_WRITES = ("-fprint", "-fprint0", "-fprintf", "-fls")
_NAMES = ("-name", "-iname")
_NEGATIONS = ("!", "-not")
_ALTERNATIVES = ("-o", "-or", ",")
_LEAVES_FOLDER = ("-L", "-follow", "-files0-from")
_EXPRESSION_START = ("-", "(", ")", "!", ",")


@attrs.frozen
class _Term:
    name: str
    values: Sequence[str] = ()


def trace(call: Invocation, words: Sequence[str]) -> None:
    pending = deque(words)
    while pending and pending[0] in {"-H", "-L", "-P", "-E"}:
        pending.popleft()
    folders = []
    while pending and not pending[0].startswith(_EXPRESSION_START):
        folders.append(pending.popleft())
    folders = folders or ["."]
    for folder in folders:
        call.access("look", folder)
    terms = list(_terms(pending))
    if any(word.startswith(UNKNOWN) for word in (*folders, *(term.name for term in terms))):
        call.doubt()
    if any(word in _LEAVES_FOLDER for word in words):
        folders.append(UNKNOWN)
    for index, term in enumerate(terms):
        if term.name in {"-delete", *_RUNS}:
            _act(call, term, _found(call, folders, terms[:index]).splitlines())
        elif term.name in _WRITES:
            call.access("write", term.values[0] if term.values else UNKNOWN)
    call.output = _output(call, folders, terms)


def _terms(pending: deque[str]) -> Iterator[_Term]:
    while pending:
        name = pending.popleft()
        values: list[str] = []
        if name in _RUNS:
            while pending and (word := pending.popleft()) != ";":
                if word == "+" and values[-1:] == ["{}"]:
                    break
                values.append(word)
        elif pending and (name in _NAMES or not pending[0].startswith(_EXPRESSION_START)):
            values.append(pending.popleft())
        yield _Term(name, values)


def _found(call: Invocation, folders: list[str], terms: list[_Term]) -> str:
    """Return globs for what `terms` select, using the first name test of each alternative."""
    call.shell.budget.spend(len(terms) * sum(1 + len(folder) // 200 for folder in folders))
    patterns: list[str | None] = [None]
    for previous, term in pairwise([_Term(""), *terms]):
        is_negated = previous.name in _NEGATIONS
        if is_negated and term.name == "(":
            return outputs.listing(folders)
        if term.name in _ALTERNATIVES:
            patterns.append(None)
        elif term.name in _NAMES and term.values and not is_negated:
            patterns[-1] = patterns[-1] or term.values[0]
    return "".join(outputs.listing(folders, name or "*") for name in dict.fromkeys(patterns))


def _act(call: Invocation, action: _Term, found: list[str]) -> None:
    state = call.state.enter(UNKNOWN) if action.name.endswith("dir") else call.state
    for path in found:
        if action.name == "-delete":
            call.access("remove", path)
        elif action.values:
            call.run_command(call.substitute(action.values, "{}", path), state)


def _output(call: Invocation, folders: list[str], terms: list[_Term]) -> str:
    if any(term.name in {"-printf", "-ls", *_RUNS} for term in terms):
        return UNKNOWN
    prints_early = any(term.name.startswith("-print") for term in terms[:-1])
    return _found(call, folders, [] if prints_early else terms)
