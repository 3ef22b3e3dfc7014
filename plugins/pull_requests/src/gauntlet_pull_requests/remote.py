"""Fetching from and pushing to the forge's repository. No push is ever forced."""

import re
from pathlib import Path

from gauntlet import Config, GauntletError, GitError, one_line
from gauntlet.discussions import git_with_token
from gauntlet.forges import Forge, ForgeUnavailable, write_once

_OUTAGE = re.compile(
    r"error: (?:5\d\d|429)|HTTP 5\d\d|hung up|Could not resolve|Failed to connect|Empty reply"
    r"|timed out|Connection (?:reset|refused)"
)


class Remote:
    """Git runs in the person's checkout, so that only their own hooks run, and no agent's."""

    def __init__(self, checkout: Path, config: Config, forge: Forge) -> None:
        self.name: str = config.values["forge"]["remote"]
        self._token = forge.token
        self._git = git_with_token(checkout, forge)

    def tip(self, branch: str) -> str | None:
        """Fetch a branch, and return its last commit, or None if the remote has no such branch."""
        ref = f"refs/heads/{branch}"
        listed = [line.split() for line in self._run("ls-remote", self.name, ref).splitlines()]
        commit = next((sha for sha, name in listed if name == ref), None)
        tracking = f"refs/remotes/{self.name}/{branch}"
        if commit and self._git.resolve(tracking) != commit:
            options = ("--quiet", "--no-tags", "--no-recurse-submodules", "--no-write-fetch-head")
            self._run("fetch", *options, self.name, f"+{ref}:{tracking}")
            return self._git.resolve(tracking)
        return commit

    def push(self, commit: str, branch: str) -> None:
        refspec = f"{commit}:refs/heads/{branch}"
        write_once(
            lambda: self.tip(branch) == commit,
            lambda: self._run("push", "--quiet", "--no-follow-tags", self.name, refspec),
        )

    def _run(self, command: str, *arguments: str) -> str:
        try:
            return self._git(command, *arguments)
        except GitError as error:
            said = one_line(error.output.replace(self._token, "[the token]"), 400)
            if _OUTAGE.search(error.output):
                raise ForgeUnavailable(f"{self.name} did not answer git ({said})") from None
            remedy = "check that your login or token may write to the repository"
            raise GauntletError(f"git {command} failed ({said}); {remedy}") from None
