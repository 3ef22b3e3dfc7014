"""The base class of forges."""

from collections.abc import Sequence
from typing import ClassVar

from gauntlet import GauntletError
from gauntlet.forges._records import CheckResult, Comment, Issue, LineComment, PullRequest, Thread


class ForgeUnavailable(GauntletError):
    """The forge did not answer, or is at its rate limit. A write may have happened all the same."""


class Forge:
    """Base class of forges, for the hook `gauntlet_forges`. It stands for one repository.

    `url` is the server's, as in `https://github.com`, and `repository` its path there, as in
    `owner/name`. Methods return whole lists, however many pages they take. They raise
    `ForgeUnavailable`, or `GauntletError` with a remedy. A method that writes must not try again,
    unless the forge has said that it did nothing.
    """

    # The hosts that are known to be of this kind, and the variables that may hold a token.
    hosts: ClassVar[tuple[str, ...]] = ()
    token_variables: ClassVar[tuple[str, ...]] = ()
    # The user name with which git can send the token.
    git_user: ClassVar[str] = "oauth2"
    # What a person runs so that `login` finds a token.
    login_command: ClassVar[str | None] = None

    def __init__(self, *, url: str, repository: str, token: str) -> None:
        self.url = url
        self.repository = repository
        self.token = token

    @classmethod
    def token_variables_for(cls, url: str) -> tuple[str, ...]:  # noqa: ARG003
        """Return those of the `token_variables` whose token may be sent to this server."""
        return cls.token_variables

    @classmethod
    def login(cls, url: str) -> str | None:  # noqa: ARG003
        """Return the token of a login on this machine, for when no variable holds one."""
        return None

    def can_write(self, user: str) -> bool:
        """Return whether `user` may push to the repository."""
        raise NotImplementedError

    def issue(self, number: int) -> Issue:
        """Return an issue with its discussion."""
        raise NotImplementedError

    def pull_request(self, number: int) -> PullRequest:
        """Return a pull request."""
        raise NotImplementedError

    def pull_requests(self, branch: str) -> list[PullRequest]:
        """Return the pull requests of one of the repository's own branches, the newest first."""
        raise NotImplementedError

    def open_pull_request(
        self, *, branch: str, base_branch: str, title: str, body: str, draft: bool
    ) -> PullRequest:
        """Open a pull request for a branch that has just been pushed."""
        raise NotImplementedError

    def set_description(self, number: int, body: str) -> None:
        """Replace the text of a pull request."""
        raise NotImplementedError

    def set_draft(self, number: int, *, draft: bool) -> None:
        """Make a pull request a draft, or ready for review."""
        raise NotImplementedError

    def threads(self, number: int) -> list[Thread]:
        """Return all that has been said on a pull request, but no pending review or empty text."""
        raise NotImplementedError

    def comment(self, number: int, body: str) -> None:
        """Comment on a pull request as a whole."""
        raise NotImplementedError

    def reply(self, number: int, thread: Thread, body: str) -> None:
        """Answer in a thread, or else, where it cannot take answers, comment on the whole."""
        raise NotImplementedError

    def comment_on_lines(self, number: int, commit: str, comments: Sequence[LineComment]) -> None:
        """Comment on lines that the pull request's diff at `commit` adds.

        If it fails, some of the comments may have been left.
        """
        raise NotImplementedError

    def edit_comment(self, number: int, comment: Comment, body: str) -> None:
        """Replace the text of a comment that `comment`, `reply` or `comment_on_lines` has left."""
        raise NotImplementedError

    def checks(self, commit: str) -> list[CheckResult]:
        """Return the results of CI on a commit. A job that is allowed to fail has passed."""
        raise NotImplementedError

    def log(self, check: CheckResult) -> str:  # noqa: ARG002
        """Return the last megabyte or so of a check's log, if the forge has one."""
        return ""
