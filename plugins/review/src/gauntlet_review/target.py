"""What to review: a base commit, a head commit, and the branch that gets the fixes."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

import attrs

from gauntlet import GauntletError, Git, Project, digest
from gauntlet.commands import commit_of_working_tree, fork_point
from gauntlet_review import github

UNCOMMITTED = "uncommitted"

_PULL_REQUEST = re.compile(r"#?(\d+)|https://[\w.-]+/([\w.-]+/[\w.-]+)/pull/(\d+)(?:[/#?].*)?")
_PR_FIELDS = "url,title,body,baseRefName,headRefName,isCrossRepository,headRepositoryOwner"


@attrs.frozen(kw_only=True)
class Target:
    """If `branch` is None, fixes are applied to the working tree.

    If there are `paths`, only they are reviewed. They are pathspecs from the top of the repository.
    """

    name: str
    base: str
    head: str
    branch: str | None = None
    description: str | None = None
    paths: list[str] = attrs.Factory(list)

    @property
    def slug(self) -> str:
        plain = re.sub(r"[^A-Za-z0-9_-]+", "-", self.name)[:40]
        return f"review-{plain}" + (f"-{digest(self.name)[-8:]}" if plain != self.name else "")


def branch_target(project: Project, name: str | None, base: str | None) -> Target:
    """`name` may be a range, such as `main..topic`."""
    git = Git(project.root)
    if name and (ends := re.fullmatch(r"(.*?)\.{2,3}(.*)", name)):
        if base:
            raise GauntletError(f"the range {name} has its own base; leave out --base")
        base, name = ends[1] or "HEAD", ends[2]
    if name in (None, "", "HEAD"):
        name = git.branch()
    name = name or "HEAD"
    is_branch = git.resolve(f"refs/heads/{name}") is not None
    head = git.resolve(f"refs/heads/{name}" if is_branch else name)
    if head is None:
        remedy = f"for a path, write `-- {name}`" if Path(name).exists() else "see `git branch`"
        raise GauntletError(f"there is no branch or commit {name!r}; {remedy}")
    start = fork_point(project, head, base)
    return Target(name=name, base=start, head=head, branch=name if is_branch else None)


def uncommitted_target(project: Project, base: str | None) -> Target:
    head = commit_of_working_tree(project)
    return Target(name=UNCOMMITTED, base=fork_point(project, head, base or "HEAD"), head=head)


def pull_request_target(project: Project, reference: str, base: str | None) -> Target:
    git, found = Git(project.root), _PULL_REQUEST.fullmatch(reference)
    if found is None:
        raise GauntletError(f"{reference!r} is no pull request; give its number or its URL")
    remotes = _remotes(git)
    if not remotes:
        raise GauntletError("there is no remote called origin to fetch the pull request from")
    number = found[1] or found[3]
    if found[2]:
        _remote_of(found[2], remotes)
    pull = github.view(project, "pr", found[0] if found[2] else number, _PR_FIELDS)
    # In a fork, gh finds the pull request in the upstream repository.
    remote = _remote_of("/".join(pull["url"].split("/")[-4:-2]), remotes)
    head_ref, base_ref = f"refs/gauntlet/pr/{number}", f"refs/gauntlet/pr-base/{number}"
    refspecs = (
        f"+refs/pull/{number}/head:{head_ref}",
        f"+refs/heads/{pull['baseRefName']}:{base_ref}",
    )
    git("fetch", "--quiet", remote, *refspecs)
    owner = (pull["headRepositoryOwner"] or {}).get("login", "fork")
    is_own = (
        remotes.get("origin", "").startswith(f"{owner.lower()}/") or not pull["isCrossRepository"]
    )
    branch = pull["headRefName"] if is_own else f"{owner}/{pull['headRefName']}"
    head = git("rev-parse", head_ref)
    if local := git.resolve(f"refs/heads/{branch}"):
        common = git.query("merge-base", local, head)
        if common not in (local, head):
            raise GauntletError(
                f"your branch {branch} has diverged from the pull request; update it"
            )
        head = local if common == head else head
    return Target(
        name=f"pr-{number}",
        base=fork_point(project, head, base or base_ref),
        head=head,
        branch=branch,
        description=f"{pull['title']}\n\n{pull['body']}",
    )


def limited_to(project: Project, target: Target, paths: Sequence[str]) -> Target:
    """Return `target` with `paths`, which are given from the current folder, as for git."""
    git, from_top = Git(project.root), []
    for path in paths:
        relative = os.path.relpath(Path.cwd().resolve() / path, project.root)
        if relative.split("/")[0] == "..":
            raise GauntletError(f"{path} is outside the repository; name a path inside it")
        if not git("diff-tree", "-r", "--name-only", target.base, target.head, "--", relative):
            raise GauntletError(f"nothing in {path} has changed; see `git diff --stat`")
        from_top.append(relative)
    return attrs.evolve(target, paths=[] if "." in from_top else sorted(set(from_top)))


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
