"""Finding the groups of a plan that a text names, as in `Phase 2`, `US1/US2` or `T004`."""

import re
from collections import defaultdict
from collections.abc import Iterator

from gauntlet_plan_formats.checklist import Checklist, Section

_KIND = r"(?:phase|task|user stor(?:y|ie)|US)s?"
_NUMBER = r"\d{1,4}(?:\.\d{1,4}){0,3}"
_TO = r" ?[-\u2013] ?"
_AND = r"(?:,? and |,? or |, ?| ?[/&+] ?)"
_ONE = rf"\b(?:{_KIND} ?{_NUMBER}(?:(?:{_TO}|{_AND}){_NUMBER}){{0,20}}|T\d{{3,4}})"
_NAMES = r"\b(?:setup|foundational|polish)\b"

SEVERAL = rf"(?:{_ONE}|{_NAMES})(?:(?:{_TO}|{_AND})(?:{_ONE}|{_NAMES})){{0,20}}"
"""A pattern for a list of references."""

_SEVERAL = re.compile(SEVERAL, re.IGNORECASE)
_PART = re.compile(
    rf"(?P<name>{_NAMES})|(?P<to>{_TO})?(?P<kind>{_KIND}|T)? ?(?P<number>\d+)[.\d]*",
    re.IGNORECASE,
)
_OWN_NUMBER = re.compile(
    rf"\W*(?:(?P<kind>{_KIND}) ?)?(?P<number>\d{{1,4}})\b(?!\.\d)", re.IGNORECASE
)
_OWN_NAME = re.compile(rf"(?:[^:]{{0,20}}:|\w+ \d+)?\W*({_NAMES})", re.IGNORECASE)
_OWN_STORY = re.compile(r"\b(?:user story |US)(\d{1,4})\b", re.IGNORECASE)
_OWN_TASK_ID = re.compile(r"\W*T(\d{3,4})\b")

_Key = tuple[str, int]


class References:
    """A group is known by its place among the `sections`."""

    def __init__(self, checklist: Checklist, sections: list[Section]) -> None:
        self._places: dict[_Key, set[int]] = defaultdict(set)
        for place, section in enumerate(sections):
            for key in _own_keys(checklist, section):
                self._places[key].add(place)

    def named(self, text: str) -> set[int]:
        return {place for key in _keys(text) for place in self._places.get(key, ())}

    def knows_all(self, text: str) -> bool:
        """Whether the text has references, and each leads to exactly one group."""
        return {len(self._places.get(key, ())) for key in _keys(text)} == {1}


def _own_keys(checklist: Checklist, section: Section) -> Iterator[_Key]:
    if own := _OWN_NUMBER.match(section.title):
        yield _kind(own["kind"] or "task"), int(own["number"])
    if name := _OWN_NAME.match(section.title):
        yield name[1].lower(), 0
    yield from (("us", int(number)) for number in _OWN_STORY.findall(section.title))
    for task in checklist.tasks_in(section):
        if task_id := _OWN_TASK_ID.match(task.text):
            yield "t", int(task_id[1])


def _keys(text: str) -> Iterator[_Key]:
    for several in _SEVERAL.findall(text):
        kind, previous = "", 0
        for part in _PART.finditer(several):
            if part["name"]:
                yield part["name"].lower(), 0
                continue
            kind, number = _kind(part["kind"] or kind), int(part["number"])
            between = range(previous + 1, min(number, previous + 100)) if part["to"] else ()
            yield from ((kind, each) for each in (*between, number))
            previous = number


def _kind(word: str) -> str:
    word = word.lower()
    return "us" if word.startswith("us") else word.removesuffix("s")
