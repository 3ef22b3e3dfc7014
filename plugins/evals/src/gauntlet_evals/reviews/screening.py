"""What code can rule out before a judge is asked: findings that are elsewhere, or say nothing."""

import re
from collections.abc import Callable, Sequence
from functools import cached_property

import attrs

from gauntlet import Finding
from gauntlet.findings import LedgerEntry
from gauntlet_evals.reviews.case import Bug, Place

_NEAR_LINES = 3
_MAX_EXTRA_LINES = 30
_CONTEXT_LINES = 15
_STOCK_COPIES = 3
_STOCK_SHARE = 0.8

# Words, the parts of identifiers, and comparisons.
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|[^\W\d_A-Za-z]+|[<>=!]=+|[<>]|&&|\|\|")
# What could be said of any line of any program.
_EMPTY_TEXT = """
    a about after again all also an and any anything appear are as at be because been before being
    but by can cannot could do does doesn don each every for from had has have here how if in into
    is isn it its just likely look may maybe might more must need no not of on or other perhaps
    please possible possibly potential potentially probably see seem should so some something
    sometimes still such sure t than that the their them then there these they think this those to
    too under very was we were what when where which while why will with without would you
    bad behave behavior behaviour break broken bug buggy careful carefully case cause certain change
    changed check checked code condition consider contain correct correctly defect double edge
    ensure error expect expected fail failure fault file fix fixed flaw function handle handled
    handling improve incorrect incorrectly input intended issue lead line logic make mistake problem
    problematic proper properly regression result review right risk risky situation suspicious test
    unexpected unsafe value verify work wrong
"""


def _words(text: str) -> frozenset[str]:
    return frozenset(word.casefold().removesuffix("s") for word in _WORD.findall(text))


_EMPTY_WORDS = _words(_EMPTY_TEXT) | {""}


def telling_words(text: str) -> frozenset[str]:
    """The words of `text` that could tell one defect from another."""
    return _words(text) - _EMPTY_WORDS


def text_of(finding: Finding) -> str:
    return "\n".join(filter(None, (finding.claim, finding.evidence, finding.suggested_fix)))


@attrs.frozen(kw_only=True, slots=False)
class Screen:
    """Screens the `entries` of one review. `read` gives the lines of a file under review."""

    bug: Bug
    fix: str
    entries: Sequence[LedgerEntry]
    read: Callable[[str], Sequence[str]]

    def objection(self, entry: LedgerEntry) -> str | None:
        """Why the finding cannot be a hit by its words, or None if a judge must decide."""
        if not self.is_at_the_bug(entry):
            return "It is not at the bug's lines."
        own = self._own_words(entry)
        copies = sum(_is_repeated(own, other) for other in self._words_elsewhere)
        if copies >= _STOCK_COPIES:
            return f"The reviewer says the same of {copies} places that do not have the bug."
        text = text_of(entry.finding)
        is_specific = own and telling_words(text) & self._vocabulary
        if not is_specific and not self.restates_the_defect(text):
            return "It says nothing specific about this code or this defect."
        return None

    def is_at_the_bug(self, entry: LedgerEntry) -> bool:
        return not entry.misplaced and any(_is_at(entry, place) for place in self.bug.places)

    def restates_the_defect(self, text: str) -> bool:
        return " ".join(self.bug.defect.split()) in " ".join(text.split())

    def code_around(self, place: Place) -> list[tuple[int, str]]:
        """The numbered lines at and near one place of the bug."""
        first = max(1, place.lines[0] - _CONTEXT_LINES)
        lines = self.read(place.path)[first - 1 : place.lines[-1] + _CONTEXT_LINES]
        return list(enumerate(lines, first))

    @cached_property
    def _vocabulary(self) -> frozenset[str]:
        code = (line for place in self.bug.places for _, line in self.code_around(place))
        return telling_words("\n".join([self.bug.defect, self.fix, *code]))

    @cached_property
    def _words_elsewhere(self) -> list[frozenset[str]]:
        return [self._own_words(entry) for entry in self.entries if not self.is_at_the_bug(entry)]

    def _own_words(self, entry: LedgerEntry) -> frozenset[str]:
        """What a finding says, beyond quoting its path and its lines."""
        first, last = entry.place.lines or (1, 0)
        cited = "\n".join([entry.place.path, *self.read(entry.place.path)[first - 1 : last]])
        return telling_words(text_of(entry.finding)) - _words(cited)


def _is_at(entry: LedgerEntry, place: Place) -> bool:
    """A whole file, or a range much longer than the bug, does not point at it."""
    if entry.place.path != place.path.removeprefix("./") or not entry.place.lines:
        return False
    (first, last), low, high = entry.place.lines, place.lines[0], place.lines[-1]
    is_near = first <= high + _NEAR_LINES and low - _NEAR_LINES <= last
    return is_near and last - first <= high - low + _MAX_EXTRA_LINES


def _is_repeated(words: frozenset[str], other: frozenset[str]) -> bool:
    return bool(words) and len(words & other) >= _STOCK_SHARE * len(words)
