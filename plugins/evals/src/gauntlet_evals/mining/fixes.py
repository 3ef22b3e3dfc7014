"""A bug's fix as code alone, which can be carried to an older commit."""

import re
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

import attrs

from gauntlet.sources import Sources
from gauntlet_evals.hidden_tests import differing
from gauntlet_evals.mining.history import Commit, Edit
from gauntlet_evals.mining.lab import Dropped
from gauntlet_evals.mining.tasks import Task

_MOST_LINES = 60
_FEATURE = re.compile(
    r"(?:feat|add|implement|support|introduce|allow)(?:ure|s|ed)?\b", re.IGNORECASE
)
_COMMENT = re.compile(rb"\s*(?:#|//|/\*|\"\"\"|''')")


@attrs.frozen
class Fix:
    """`code` is the parent of the task's commit, with the fix but none of its tests or prose."""

    task: Task
    code: Sources

    @classmethod
    def of(cls, task: Task, invented_names: list[str]) -> "Fix":
        """Raises `Dropped` unless the task is a small repair of behaviour that was there."""
        commit = task.commit
        before, after, history = commit.before, commit.after, commit.history
        is_feature = _FEATURE.match(commit.message) or any(map(str.isidentifier, invented_names))
        if is_feature or not commit.sounds_like_a_fix or not task.failing:
            raise Dropped("it does not look like a bug fix")
        paths = commit.code_paths
        code = history.sources(before.tree_with({p: after.with_tests_of(before, p) for p in paths}))
        size = sum(history.lines(before.tree, code.tree).values())
        if size > _MOST_LINES or not all(p in before.files and p in after.files for p in paths):
            raise Dropped("the fix is too large to be one bug")
        bare = {path: _without_comments(commit, code, path) for path in paths}
        changed = {path: text for path, text in bare.items() if text != before.read(path)}
        if not changed:
            raise Dropped("the fix is not in the code")
        return cls(task, history.sources(before.tree_with(changed)))

    @property
    def commit(self) -> Commit:
        return self.task.commit

    @property
    def paths(self) -> list[str]:
        return differing(self.commit.before, self.code)

    @property
    def size(self) -> int:
        return sum(self.commit.history.lines(self.commit.before.tree, self.code.tree).values())

    def applied_to(self, target: Sources) -> Sources | None:
        """Return None if it conflicts, or if `target` has it already."""
        files = {path: self._merged(target, self.code, path) for path in self.paths}
        if any(content in (None, target.read(path)) for path, content in files.items()):
            return None
        return self.commit.history.sources(target.tree_with(files))

    def tests_added_to(self, target: Sources) -> str:
        """Where only the fix's own tests cannot be carried over, their whole file is."""
        hidden = self.task.hidden
        files: dict[str, tuple[str, str] | bytes | None] = {}
        for path in differing(self.commit.before, hidden):
            is_inline = not hidden.is_for_tests(path)
            whole = target.with_tests_of(hidden, path) if is_inline else hidden.files.get(path)
            files[path] = self._merged(target, hidden, path) or whole
        return target.tree_with(files)

    def _merged(self, target: Sources, changed: Sources, path: str) -> bytes | None:
        contents = [side.read(path) for side in (target, self.commit.before, changed)]
        if not all(contents):
            return None
        with tempfile.TemporaryDirectory() as folder:
            files = [Path(folder, name) for name in ("target", "base", "changed")]
            for file, content in zip(files, contents, strict=True):
                file.write_bytes(content)
            merged = self.commit.history.git.query("merge-file", "--quiet", *map(str, files))
            return None if merged is None else files[0].read_bytes()


def _without_comments(commit: Commit, code: Sources, path: str) -> bytes:
    """Undo each part of a file's change that leaves its tokens alone: comments and docstrings."""
    language, tokens = code.language(path), code.outline(path).tokens
    old, lines = (_split(side.read(path)) for side in (commit.before, code))

    def is_same(draft: list[bytes]) -> bool:
        return language is not None and language.outline(path, b"".join(draft)).tokens == tokens

    for hunk in reversed(commit.history.hunks(commit.before.tree, code.tree, path)):
        start, stop = hunk.new.start, hunk.new.stop
        undone = [*lines[:start], *old[hunk.old.start : hunk.old.stop], *lines[stop:]]
        lines = undone if is_same(undone) else _stripped(lines, hunk, is_same)
    return b"".join(lines)


def _stripped(
    lines: list[bytes], hunk: Edit, is_same: Callable[[list[bytes]], bool]
) -> list[bytes]:
    for index in hunk.new:
        lines = next(filter(is_same, _shortened(lines, index, hunk.new.stop)), lines)
    return lines


def _shortened(lines: list[bytes], index: int, stop: int) -> Iterator[list[bytes]]:
    """Each way to drop what may be a comment that starts on a line. Dropped lines become empty."""
    line = lines[index]
    if _COMMENT.match(line):
        for end in range(index + 1, stop + 1):
            yield [*lines[:index], *[b""] * (end - index), *lines[end:]]
    ending = line[len(line.rstrip(b"\r\n")) :]
    for found in _COMMENT.finditer(line):
        yield [*lines[:index], line[: found.start()] + ending, *lines[index + 1 :]]


def _split(content: bytes) -> list[bytes]:
    """As git does it, which ends no line at a carriage return."""
    return re.findall(rb"[^\n]*\n", content)
