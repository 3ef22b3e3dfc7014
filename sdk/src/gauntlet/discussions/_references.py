"""The issue or pull request that a person means by a number or a URL."""

import re
from typing import Literal
from urllib.parse import urlsplit

import attrs

from gauntlet import GauntletError, Git, Project
from gauntlet.forges import Forge, open_forge

_NUMBER = re.compile(r"[#!]?(\d{1,18})")
_URL = re.compile(
    r"(?P<repository>https?://[^/\s@]+(?:/[\w.-]+){2,}?)(?:/-)?"
    r"/(?P<section>issues|work_items|pulls?|merge_requests)/(?P<number>\d{1,18})(?:[/#?]\S*)?"
)
# As in https://github.com/owner/name and git@github.com:owner/name
_HOST = re.compile(r"(?:\w+://)?(?:[^@/]+@)?([^:/]+)")
_ISSUE_SECTIONS = ("issues", "work_items")


@attrs.frozen(kw_only=True)
class Reference:
    """An issue or a pull request by its `number`. A URL also tells its `repository` and `kind`."""

    number: int
    repository: str | None = None
    kind: Literal["issue", "pull request"] | None = None

    @classmethod
    def parse(cls, text: str) -> "Reference | None":
        """Read `7`, `#7`, GitLab's `!7` or a URL. Return None for anything else."""
        text = text.strip()
        if found := _NUMBER.fullmatch(text):
            return cls(number=int(found[1]), kind="pull request" if text[0] == "!" else None)
        if found := _URL.fullmatch(text):
            return cls(
                number=int(found["number"]),
                repository=found["repository"],
                kind="issue" if found["section"] in _ISSUE_SECTIONS else "pull request",
            )
        return None

    def locate(self, project: Project) -> tuple[Forge, str]:
        """Return the forge that has it, and the name of its git remote. Nothing is sent.

        In a fork, a number is of the upstream repository, unless the config sets `forge.remote`.
        Raises `GauntletError` as `open_forge` does, and for a repository that is no remote.
        """
        git = Git(project.root)
        remotes = _remotes_of_one_server(git, project)
        if self.repository is None:
            if upstream := _upstream(git, remotes):
                project = project.with_defaults({"forge": {"remote": upstream}})
            return open_forge(project.config), project.config.values["forge"]["remote"]
        for remote in remotes or [None]:
            forge = open_forge(project.config, remote)
            if remote and _identity(f"{forge.url}/{forge.repository}") == _identity(
                self.repository
            ):
                return forge, remote
        raise GauntletError(
            f"that {self.kind} is of {self.repository}, which is another repository; work in a "
            "clone of it, or if this is its fork, run `git remote add upstream URL`"
        )


def _remotes_of_one_server(git: Git, project: Project) -> list[str]:
    """The config's remote and the others on its server, as the token is for no other."""
    servers = {name: _host(git, name) for name in git("remote").split()}
    configured = project.config.values.get("forge", {}).get("remote")
    if configured not in servers:
        return []
    return [name for name in servers if servers[name] == servers[configured]]


def _host(git: Git, remote: str) -> str | None:
    found = _HOST.match(git.query("config", f"remote.{remote}.url") or "")
    return found and found[1].lower()


def _upstream(git: Git, remotes: list[str]) -> str | None:
    """The remote that `gh repo set-default` has chosen, or else the one called upstream."""
    chosen = (
        name for name in remotes if git.query("config", f"remote.{name}.gh-resolved") == "base"
    )
    return next(chosen, "upstream" if "upstream" in remotes else None)


def _identity(repository_url: str) -> tuple[str | None, str]:
    parts = urlsplit(repository_url.lower())
    return parts.hostname, parts.path
