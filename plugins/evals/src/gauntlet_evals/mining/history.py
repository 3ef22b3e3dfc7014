"""The commits of a repository, and what each does to code and tests."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from functools import cache, cached_property, lru_cache
from itertools import islice
from pathlib import PurePosixPath

import attrs

from gauntlet import Git, one_line, printable
from gauntlet.diffs import hunks_in
from gauntlet.sources import Sources

_BUG_WORDS = re.compile(
    r"\b(?:(?:bug|hot)?fix(?:e[sd]|ing)?|bugs?|regression|crash\w*|panic\w*|wrong\w*|broken"
    r"|(?:in)?correct\w*|overflow\w*)\b",
    re.IGNORECASE,
)
_WEAKER_WORDS = re.compile(r"\b(?:prevent\w*|avoid\w*|handle[sd]?|revert\w*)\b", re.IGNORECASE)
_TIDYING = re.compile(r"\b(?:lint\w*|flake8|mypy|clippy|staticcheck|style|docs?)\b", re.IGNORECASE)
_TRAILER = re.compile(
    r"^(?:[\w-]+-by|change-id): .*\n?|^\(cherry picked from .*\n?", re.IGNORECASE | re.MULTILINE
)
_BLAMED = re.compile(r"^([0-9a-f]{40,64}) \d+ \d+", re.MULTILINE)
_KEPT_TREES = 32
_NEARBY = 50


@attrs.frozen
class Edit:
    """The lines that a diff replaces, and those that replace them. They count from 0."""

    old: range
    new: range

    def place(self, last_line: int) -> list[int]:
        """The first and last old line, from 1. For an insertion, those on either side of it."""
        if self.old:
            return [self.old.start + 1, self.old.stop]
        return [max(self.old.start, 1), max(min(self.old.start + 1, last_line), 1)]


@attrs.frozen(slots=False)
class Commit:
    """`parent` is None for the first commit. The `message` has no trailers."""

    history: "History"
    sha: str
    parent: str | None
    message: str

    @property
    def subject(self) -> str:
        return one_line(self.message.partition("\n")[0], 72)

    @property
    def sounds_like_a_fix(self) -> bool:
        has_word = self.admits_a_bug or bool(_WEAKER_WORDS.search(self.message))
        return has_word and not _TIDYING.search(self.subject)

    @property
    def admits_a_bug(self) -> bool:
        return bool(_BUG_WORDS.search(self.message))

    @property
    def before(self) -> Sources:
        return self.history.sources(self.parent or self.sha)

    @property
    def after(self) -> Sources:
        return self.history.sources(self.sha)

    @cached_property
    def lines(self) -> dict[str, int]:
        """How many lines it adds and removes, by path."""
        return self.history.lines(self.parent or self.sha, self.sha)

    @cached_property
    def code_paths(self) -> list[str]:
        """The files of the product that it changes."""
        return [p for p in self.lines if self.before.language(p) and self.after.is_product(p)]

    @property
    def size(self) -> int:
        return sum(self.lines.values())

    @property
    def code_size(self) -> int:
        return sum(self.lines[path] for path in self.code_paths)

    @cached_property
    def changes_tokens(self) -> bool:
        """Whether it changes more of the code than its comments and layout."""
        before, after = self.before, self.after
        return any(before.outline(p).tokens != after.outline(p).tokens for p in self.code_paths)

    @cached_property
    def blamed(self) -> list[str]:
        """The commits that wrote the code which this one changes, the most lines first."""
        history, counts = self.history, Counter[str]()
        for path in self.code_paths:
            last_line = self.before.read(path).count(b"\n")
            hunks = history.hunks(self.before.tree, self.sha, path) if last_line else []
            if ranges := ["-L{},{}".format(*hunk.place(last_line)) for hunk in hunks]:
                blame = ("blame", "--porcelain", "-w", "-M", *ranges, self.before.tree, "--", path)
                counts.update(_BLAMED.findall(history.git.query(*blame) or ""))
        return [sha for sha, _ in counts.most_common()]


class History:
    """The history up to `head`. `sources` reads a commit or a tree."""

    def __init__(self, git: Git, head: str, sources: Callable[[str], Sources]) -> None:
        self.git = git
        self.head = head
        self.sources = lru_cache(_KEPT_TREES)(sources)
        self.commit = cache(self._read_commit)

    def before(self, commit: Commit, paths: Iterable[str]) -> Iterator[Commit]:
        """The nearest older commits that change these paths, which are as git writes them."""
        selection = (f"--max-count={_NEARBY}", commit.before.tree, "--", *paths)
        return map(self.commit, list_commits(self.git, *selection))

    def after(self, commit: Commit, paths: Iterable[str]) -> Iterator[Commit]:
        return islice(self._later(commit, paths), _NEARBY)

    def lines(self, old: str, new: str) -> dict[str, int]:
        listing = self.git("diff-tree", "-r", "-z", "--numstat", "--no-renames", old, new)
        rows = (row.split("\t", 2) for row in listing.split("\0") if row)
        return {path: sum(int(n) for n in counts if n.isdecimal()) for *counts, path in rows}

    def hunks(self, old: str, new: str, path: str) -> list[Edit]:
        diff = self.git("diff-tree", "-p", "-U0", old, new, "--", literal(path))
        return [Edit(_from_zero(hunk.old), _from_zero(hunk.new)) for hunk in hunks_in(diff)]

    def was_fixed_later(self, commit: Commit) -> bool:
        """Whether a later commit that sounds like a fix changes code that this one wrote."""
        if not commit.code_paths:
            return False
        later = self._later(commit, map(literal, commit.code_paths))
        fixes = (each for each in later if each.sounds_like_a_fix and each.changes_tokens)
        return any(commit.sha in fix.blamed for fix in islice(fixes, _NEARBY))

    def _later(self, commit: Commit, paths: Iterable[str]) -> Iterator[Commit]:
        selection = ("--reverse", f"{commit.sha}..{self.head}", "--", *paths)
        return map(self.commit, list_commits(self.git, *selection))

    def _read_commit(self, sha: str) -> Commit:
        text = self.git("rev-list", "-1", "--encoding=UTF-8", "--format=%P%n%B", sha)
        _, parents, message = f"{text}\n".split("\n", 2)
        message = _TRAILER.sub("", printable(message.replace("\r\n", "\n"))).strip()
        return Commit(self, sha, next(iter(parents.split()), None), message)


def list_commits(git: Git, *selection: str) -> list[str]:
    """The commits that are no merges, the newest first."""
    return git("rev-list", "--no-merges", *selection).split()


def literal(path: str) -> str:
    return f":(literal){path}"


def of_the_same_kind(paths: Iterable[str]) -> list[str]:
    return sorted({f"*{PurePosixPath(path).suffix}" for path in paths})


def _from_zero(lines: range) -> range:
    return range(lines.start - 1, lines.stop - 1)
