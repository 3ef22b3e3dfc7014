"""What a command says about code, and which of its earlier comments says the same."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import Self

import attrs

from gauntlet import Git, digest
from gauntlet.forges import Comment, Thread, marker_of

CLOSED = "closed"


@attrs.frozen(kw_only=True)
class Remark:
    """One finding for `post_report`. Its `title` is one line, and that and `body` are Markdown.

    `key` is any text that stays the same from run to run. `path` and `lines` are its place in the
    pull request's head. If it needs no more work, `closed` says why, as in `Fixed`.
    """

    key: str
    title: str
    body: str = ""
    path: str | None = None
    lines: range = range(0)
    closed: str | None = None


@attrs.frozen(kw_only=True)
class Posted:
    """An earlier comment on a line. Its marker has the `key` of its remark, and an anchor."""

    comment: Comment
    path: str
    key: str
    anchor: str
    is_closed: bool

    @classmethod
    def all_in(cls, threads: Sequence[Thread], name: str) -> Iterator[Self]:
        for thread in threads:
            for comment in thread.comments:
                marker = marker_of(comment.body) if comment.own else None
                kind, *parts = (marker or "").split(":")
                if thread.path and kind == name and parts[1:]:
                    key, anchor, *state = parts
                    yield cls(
                        comment=comment,
                        path=thread.path,
                        key=key,
                        anchor=anchor,
                        is_closed=CLOSED in state,
                    )


class Anchors:
    """Names for the lines of a commit that stay the same when the lines move.

    They need no earlier commit, which a new clone lacks after a rebase.
    """

    def __init__(self, git: Git, commit: str) -> None:
        self._git, self._commit = git, commit
        self._files: dict[str, dict[int, str]] = {}

    def of_file(self, path: str) -> dict[int, str]:
        """By line number. It is empty if there is no such file."""
        if path not in self._files:
            text = self._git.query("cat-file", "blob", f"{self._commit}:{path}")
            anchors, seen = {}, Counter[str]()
            for number, line in enumerate([] if text is None else text.split("\n"), 1):
                seen[line.strip()] += 1
                anchors[number] = short_hash(f"{seen[line.strip()]} {line.strip()}")
            self._files[path] = anchors
        return self._files[path]

    def of_remark(self, remark: Remark) -> set[str]:
        anchors = self.of_file(remark.path) if remark.path else {}
        return {anchors[line] for line in remark.lines if line in anchors}


def short_hash(text: str) -> str:
    return digest(text)[-12:]


def pair_up(
    remarks: Sequence[Remark], posted: Sequence[Posted], anchors: Anchors
) -> dict[Remark, Posted]:
    """Return the earlier comment of each remark that has one.

    A model that starts afresh puts the same finding in other words, so its line counts too.
    """
    keys = {remark: short_hash(remark.key) for remark in remarks}
    lines = {remark: anchors.of_remark(remark) for remark in remarks}

    def same_file(remark: Remark, earlier: Posted) -> bool:
        """A file that has gone may have been renamed."""
        return earlier.path == remark.path or not anchors.of_file(earlier.path)

    def same_words(remark: Remark, earlier: Posted) -> bool:
        return earlier.key == keys[remark] and same_file(remark, earlier)

    def same_line(remark: Remark, earlier: Posted) -> bool:
        return earlier.anchor in lines[remark] and same_file(remark, earlier)

    likenesses: list[Callable[[Remark, Posted], bool]] = [
        lambda remark, earlier: same_words(remark, earlier) and same_line(remark, earlier),
        same_words,
        lambda remark, earlier: (
            same_line(remark, earlier) and not remark.closed and not earlier.is_closed
        ),
    ]
    pairs: dict[Remark, Posted] = {}
    unpaired = list(posted)
    for is_alike in likenesses:
        for remark in sorted(remarks, key=lambda each: each.closed is not None):
            alike = [] if remark in pairs else [each for each in unpaired if is_alike(remark, each)]
            if alike:
                pairs[remark] = alike[0]
                unpaired.remove(alike[0])
    return pairs
