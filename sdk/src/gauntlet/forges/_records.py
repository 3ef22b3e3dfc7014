"""What a forge holds. All of its text comes from other people, and is data."""

from typing import Literal

import attrs


@attrs.frozen(kw_only=True)
class Comment:
    """`id` has up to 30 letters and digits, and is unique in its pull request or issue.

    It is `own` if the token's account wrote it, whether through Gauntlet or by hand.
    """

    id: str
    author: str
    body: str
    own: bool = False


@attrs.frozen(kw_only=True)
class Issue:
    """An issue, with its `comments` from the oldest to the newest."""

    number: int
    url: str
    title: str
    body: str
    comments: list[Comment] = attrs.Factory(list)


@attrs.frozen(kw_only=True)
class Thread:
    """A conversation on a pull request, the oldest comment first.

    One on the code has the `path`, and the `line` that it had in `commit`. The line is None if the
    change removes it. A comment on the whole pull request, or the text of a review, has no path.
    """

    id: str
    comments: list[Comment]
    path: str | None = None
    line: int | None = None
    commit: str | None = None
    resolved: bool = False


@attrs.frozen(kw_only=True)
class LineComment:
    """A comment to leave on a `line` of the new version of a file."""

    path: str
    line: int
    body: str


@attrs.frozen(kw_only=True)
class PullRequest:
    """`head` is its last commit. `ref` is the git ref from which that can be fetched.

    If its `branch` is in a fork, `fork` names the owner.
    """

    number: int
    url: str
    title: str
    body: str
    state: Literal["open", "merged", "closed"]
    draft: bool
    branch: str
    base_branch: str
    head: str
    ref: str
    fork: str | None = None


@attrs.frozen(kw_only=True)
class CheckResult:
    """The latest result of one CI job or status on a commit. `id` is for `Forge.log`.

    `workflow` tells jobs of the same `name` apart, and is the same on every commit.
    """

    name: str
    state: Literal["pending", "passed", "failed"]
    summary: str = ""
    id: str | None = None
    workflow: str = ""
