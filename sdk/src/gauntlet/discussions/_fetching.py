"""Bringing a pull request's commits into the checkout."""

import os
import shlex
from collections.abc import Collection
from pathlib import Path
from typing import Self

import attrs

from gauntlet import GauntletError, Git, Project
from gauntlet.diffs import hunks_in
from gauntlet.discussions._references import Reference
from gauntlet.forges import Forge, PullRequest, open_forge

_TOKEN_VARIABLE = "GAUNTLET_GIT_TOKEN"
_AS_FORGES_DIFF = (
    *("--patch", "--find-renames", "--diff-algorithm=myers"),
    *("--unified=0", "--inter-hunk-context=0"),
)


def git_with_token(checkout: Path, forge: Forge) -> Git:
    """Return a `Git` that logs in to the forge with its token, which it stores nowhere."""
    user = shlex.quote(f"username={forge.git_user}")
    helper = f'!f() {{ echo {user}; echo "password=${_TOKEN_VARIABLE}"; }}; f'
    env = {"GIT_TERMINAL_PROMPT": "0", _TOKEN_VARIABLE: forge.token}
    # The empty helper comes first, so that none of the person's own stores the token.
    for index, value in enumerate(("", helper), int(os.environ.get("GIT_CONFIG_COUNT") or 0)):
        env[f"GIT_CONFIG_KEY_{index}"] = f"credential.{forge.url}.helper"
        env[f"GIT_CONFIG_VALUE_{index}"] = value
        env["GIT_CONFIG_COUNT"] = str(index + 1)
    return Git(checkout, env)


@attrs.frozen(kw_only=True)
class FetchedPullRequest:
    """A `pull` request of a `forge`, whose commits the checkout has.

    `base_ref` is the git ref of its base branch, as the forge has it.
    """

    forge: Forge
    pull: PullRequest
    base_ref: str
    _git: Git

    @classmethod
    def fetch(cls, project: Project, forge: Forge, remote: str, number: int) -> Self:
        """Fetch a pull request from a git `remote`. A shallow clone gets its whole history."""
        pull, git = forge.pull_request(number), Git(project.root)
        head_ref, base_ref = f"refs/gauntlet/pr/{number}", f"refs/gauntlet/pr-base/{number}"
        options = ["--quiet", "--no-tags", "--no-recurse-submodules", "--no-write-fetch-head"]
        if git("rev-parse", "--is-shallow-repository") == "true":
            options.append("--unshallow")
        # By its commit, because for a moment after a push, `pull.ref` still has the one before.
        refspecs = (f"+{pull.head}:{head_ref}", f"+refs/heads/{pull.base_branch}:{base_ref}")
        git_with_token(project.root, forge)("fetch", *options, remote, *refspecs)
        return cls(forge=forge, pull=pull, base_ref=base_ref, git=git)

    @classmethod
    def named(cls, project: Project, text: str) -> Self:
        """Fetch the pull request that a person has given by its number or URL."""
        reference = Reference.parse(text)
        if reference is None or reference.kind == "issue":
            raise GauntletError(f"{text!r} is no pull request; give its number or its URL")
        return cls.fetch(project, *reference.locate(project), reference.number)

    @classmethod
    def of_branch(cls, project: Project, branch: str) -> Self:
        """Fetch the open pull request of one of the repository's own branches."""
        forge = open_forge(project.config)
        numbers = [each.number for each in forge.pull_requests(branch) if each.state == "open"]
        if len(numbers) != 1:
            how_many = "several open pull requests" if numbers else "no open pull request"
            raise GauntletError(f"{branch} has {how_many} in {forge.repository}; pass --pr N")
        return cls.fetch(project, forge, project.config.values["forge"]["remote"], numbers[0])

    def has_files_of(self, commit: str) -> bool:
        """Return whether its head has the same files as `commit`."""
        return self._git.query("diff-tree", "--quiet", self.pull.head, commit) is not None

    def added_lines(self, paths: Collection[str]) -> dict[str, set[int]]:
        """Return the numbers of the lines that it adds to each of `paths` that it changes."""
        ends = (self._git("merge-base", self.base_ref, self.pull.head), self.pull.head)
        options = ("-r", "-z", "--find-renames", "--name-status")
        fields = iter(self._git("diff-tree", *options, *ends).split("\0")[:-1])
        added = {}
        for status in fields:
            names = [next(fields), next(fields)] if status.startswith("R") else [next(fields)]
            if names[-1] in paths:
                literal = (f":(literal){name}" for name in names)
                diff = self._git("diff-tree", *_AS_FORGES_DIFF, *ends, "--", *literal)
                added[names[-1]] = {line for hunk in hunks_in(diff) for line in hunk.new}
        return added
