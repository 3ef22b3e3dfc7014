"""GitHub through the user's own `gh`, for when no forge plugin can reach it."""

import json
import os
import re
import shutil
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from gauntlet import GauntletError, Git, Project, one_line
from gauntlet.discussions import Reference
from gauntlet.forges import PullRequest

_ISSUE = re.compile(r"#?(\d+)|(https://[\w.-]+/[\w.-]+/[\w.-]+/issues/\d+)")
_PR_FIELDS = "url,title,body,baseRefName,headRefName,isCrossRepository,headRepositoryOwner"
_TIMEOUT_S = 60
# With one of these, gh colours its JSON or pages it even in a pipe.
_FOR_TERMINALS = ("CLICOLOR_FORCE", "GH_FORCE_TTY")


@contextmanager
def instead_of_forge(no_forge: GauntletError) -> Iterator[None]:
    """If `gh` fails too, the error also says why the forge could not be used."""
    try:
        yield
    except GauntletError as error:
        raise GauntletError(f"{no_forge}. Nor did gh work: {error}") from None


def view(project: Project, kind: str, reference: str, fields: str) -> dict[str, Any]:
    gh = shutil.which("gh")
    if gh is None:
        raise GauntletError("the program gh was not found; install the GitHub CLI and log in")
    command = [gh, kind, "view", reference, "--json", fields]
    try:
        done = subprocess.run(
            command,
            cwd=project.root,
            env={name: value for name, value in os.environ.items() if name not in _FOR_TERMINALS},
            input=b"",
            capture_output=True,
            timeout=_TIMEOUT_S,
            check=True,
        )
        data = json.loads(done.stdout)
        return {field: data[field] for field in fields.split(",")}
    except subprocess.CalledProcessError as error:
        problem = one_line(error.stderr.decode(errors="replace"))
    except (subprocess.TimeoutExpired, ValueError, LookupError, TypeError) as error:
        problem = one_line(repr(error))
    raise GauntletError(f"`gh {kind} view {reference}` failed ({problem}); see `gh auth status`")


def issue(reference: str, project: Project) -> str | None:
    found = _ISSUE.fullmatch(reference)
    if found is None:
        return None
    data = view(project, "issue", found[1] or found[2], "title,body")
    return f"{data['title']}\n\n{data['body']}"


def fetch_pull_request(project: Project, reference: Reference) -> tuple[PullRequest, str]:
    """Return it, and the git ref of its base branch."""
    git, number = Git(project.root), reference.number
    remotes = _remotes(git)
    if not remotes:
        raise GauntletError("there is no remote to fetch the pull request from")
    if reference.repository:
        _remote_of("/".join(reference.repository.split("/")[-2:]), remotes)
    name = f"{reference.repository}/pull/{number}" if reference.repository else str(number)
    found = view(project, "pr", name, _PR_FIELDS)
    # In a fork, gh finds the pull request in the upstream repository.
    remote = _remote_of("/".join(found["url"].split("/")[-4:-2]), remotes)
    ref = f"refs/pull/{number}/head"
    head_ref, base_ref = f"refs/gauntlet/pr/{number}", f"refs/gauntlet/pr-base/{number}"
    refspecs = (f"+{ref}:{head_ref}", f"+refs/heads/{found['baseRefName']}:{base_ref}")
    git("fetch", "--quiet", remote, *refspecs)
    owner = (found["headRepositoryOwner"] or {}).get("login", "fork")
    pull = PullRequest(
        number=number,
        url=found["url"],
        title=found["title"],
        body=found["body"],
        # A review needs neither of these two, so gh is not asked for them.
        state="open",
        draft=False,
        branch=found["headRefName"],
        base_branch=found["baseRefName"],
        head=git("rev-parse", head_ref),
        ref=ref,
        fork=owner if found["isCrossRepository"] else None,
    )
    return pull, base_ref


def _remotes(git: Git) -> dict[str, str]:
    """Return the `owner/name` of each remote's repository."""
    listing = git.query("config", "--get-regexp", r"^remote\..*\.url$") or ""
    remotes = {}
    for key, _, url in (line.partition(" ") for line in listing.splitlines()):
        parts = re.split("[/:]", url.lower().rstrip("/").removesuffix(".git"))
        remotes[key.removeprefix("remote.").removesuffix(".url")] = "/".join(parts[-2:])
    return remotes


def _remote_of(repository: str, remotes: dict[str, str]) -> str:
    if remote := next((name for name in remotes if remotes[name] == repository.lower()), None):
        return remote
    raise GauntletError(
        f"that pull request is of {repository}, which is no remote of this clone; "
        "add it with `git remote add upstream URL`"
    )
