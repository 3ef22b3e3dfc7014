"""What a change does to code and tests, and the trees in which a part of it is undone."""

import difflib
import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from pathlib import Path

import attrs

from gauntlet import Git, one_line
from gauntlet.languages import Edit, Function, Language
from gauntlet.sources import Sources
from gauntlet_proof.proof import SettingsChange

_MAX_DIFF_LINES = 24
_MAX_COMPARED_LINES = 5000
# A function with this share of its code from functions that were rewritten was extracted from them.
_EXTRACTED = 0.6


@attrs.frozen
class Target:
    """A function that the change adds or edits. One that was renamed or extracted is not `new`."""

    path: str
    function: Function
    new: bool

    @property
    def word(self) -> str:
        """What a test would call it."""
        *owners, name = self.function.name.split(".")
        return owners[-1] if owners and name in ("__init__", "constructor") else name


class Change:
    def __init__(
        self, git: Git, base: str, head: str, languages: Sequence[Language], documents: str
    ) -> None:
        """`documents` is the folder of the run's own files, which are no part of the change."""
        self.base, self.head = (Sources(git, tree, languages) for tree in (base, head))
        differing = {path for path, _ in self.base.files.items() ^ self.head.files.items()}
        self.paths = sorted(path for path in differing if not path.startswith(f"{documents}/"))
        self.test_paths = list(filter(self.head.is_for_tests, self.paths))
        self.other_paths = [path for path in self.paths if not self.head.is_for_tests(path)]
        self.code_paths = list(filter(self.head.language, self.other_paths))

    @cached_property
    def targets(self) -> list[Target]:
        before, after = self._functions(self.base), self._functions(self.head)
        old, current = ({_code(each) for _, each in side} for side in (before, after))
        rewritten = [(path, each) for path, each in before if _code(each) not in current]
        places = {(path, each.name) for path, each in before}
        names = {(path, each.name) for path, each in after}
        moved = {each.name for path, each in rewritten if (path, each.name) not in names}
        phrases = {phrase for _, each in rewritten for phrase in _phrases(each.body)}

        def is_new(path: str, function: Function) -> bool:
            own = _phrases(function.body)
            extracted = own and len(own & phrases) >= _EXTRACTED * len(own)
            return not (extracted or (path, function.name) in places or function.name in moved)

        return [
            Target(path, function, is_new(path, function))
            for path, function in after
            if _code(function) not in old and function.stubs
        ]

    @cached_property
    def placeholders(self) -> list[Function]:
        """The new functions that do nothing, and so cannot be emptied."""
        old = {function.name for _, function in self._functions(self.base)}
        functions = (function for _, function in self._functions(self.head))
        return [each for each in functions if not each.stubs and each.name not in old]

    @cached_property
    def lost_words(self) -> set[str]:
        """The names that the changed code had, and has no more: they were renamed or removed."""
        before, after = (
            {word for path in self.code_paths for word in _defined_words(side, path)}
            for side in (self.base, self.head)
        )
        return before - after

    def same_but_for_renames(self, old: Sequence[str], new: Sequence[str]) -> bool:
        pairs = zip(old, new, strict=False)
        return len(old) == len(new) and all(a == b or a in self.lost_words for a, b in pairs)

    def settings(self, command: str) -> list[SettingsChange]:
        """Return the changes to how tests run, which include those to a script in `command`."""
        scripts = {word.removeprefix("./") for word in re.split(r"[^\w./-]+", command)}
        scripts |= {"Makefile"} if "make" in scripts else set()
        changes = []
        for path in self.paths:
            old, new = (side.test_settings(path) for side in (self.base, self.head))
            if path in scripts and not self.head.outline(path).tests:
                changes.append(SettingsChange(path=path, diff=self.diff(path)))
            elif old != new:
                changes.append(SettingsChange(path=path, diff=diff_lines(old, new)))
        return changes

    def diff(self, path: str) -> list[str]:
        old, new = (side.read(path).decode(errors="replace") for side in (self.base, self.head))
        return diff_lines(old, new)

    def without_change(self) -> Iterator[str]:
        """Yield trees with the new tests and the old code.

        The first undoes only the code, so that the dependencies stay installed. If anything else
        has changed too, the second undoes that as well.
        """
        code = {path: self.base.with_tests_of(self.head, path) for path in self.code_paths}
        yield self.head.tree_with(code)
        if rest := {p: self.base.files.get(p) for p in self.other_paths if p not in code}:
            yield self.head.tree_with(code | rest)

    def with_old_tests(self) -> str:
        """Return the tree with the new code and the base's tests."""
        inline = {path: self.head.with_tests_of(self.base, path) for path in self.code_paths}
        return self.head.tree_with(
            inline | {path: self.base.files.get(path) for path in self.test_paths}
        )

    def emptied(self, stubs: Iterable[tuple[str, Edit]]) -> str:
        """Return the tree in which each file has had its edits."""
        contents: dict[str, bytes] = {}
        for path, edit in sorted(stubs, key=lambda stub: -stub[1].start):
            source = contents.get(path, self.head.read(path))
            contents[path] = source[: edit.start] + edit.text.encode() + source[edit.end :]
        return self.head.tree_with(contents)

    def _functions(self, side: Sources) -> list[tuple[str, Function]]:
        paths = filter(self._is_product, self.code_paths)
        return [(path, function) for path in paths for function in side.outline(path).functions]

    def _is_product(self, path: str) -> bool:
        """The base decides if it has the file, so that a new "generated" comment hides nothing."""
        return (self.base if path in self.base.files else self.head).is_product(path)


def diff_lines(old: str, new: str) -> list[str]:
    """Return the start of a diff, with old lines beside new ones."""
    sides = [text.splitlines()[:_MAX_COMPARED_LINES] for text in (old, new)]
    diff = list(difflib.unified_diff(sides[0], sides[1], n=1, lineterm=""))[3:]
    lines = ["..." if line.startswith("@@") else _shortened(line) for line in diff]
    if len(lines) > _MAX_DIFF_LINES:
        return [*lines[:_MAX_DIFF_LINES], f"... and {len(lines) - _MAX_DIFF_LINES} more lines"]
    return lines


def _shortened(line: str) -> str:
    code = line[1:].expandtabs(4)
    return (
        f"{line[0]} {' ' * min(len(code) - len(code.lstrip()), 40)}{one_line(code, 160)}".rstrip()
    )


def _code(function: Function) -> tuple[object, ...]:
    return function.name, function.signature, function.body


def _phrases(tokens: Sequence[str]) -> set[tuple[str, ...]]:
    """Each run of three tokens, without those that only hold a body together."""
    words = [token for token in tokens if token not in ("{", "}", "(end)", "return")]
    return set(zip(words, words[1:], words[2:], strict=False)) or {tuple(words)}


def _defined_words(side: Sources, path: str) -> Iterator[str]:
    """The names of a file, and of its functions, their owners and their parameters."""
    if path in side.files:
        yield from Path(path).with_suffix("").parts
    for function in side.outline(path).functions:
        yield from function.name.split(".")
        yield from filter(str.isidentifier, function.signature)
