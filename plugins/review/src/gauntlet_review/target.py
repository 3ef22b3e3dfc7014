"""What to review: a base commit, a head commit, and the branch that gets the fixes."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

import attrs

from gauntlet import GauntletError, Git, Project, digest
from gauntlet.commands import commit_of_working_tree, fork_point
from gauntlet.discussions import FetchedPullRequest, Reference
from gauntlet.forges import PullRequest
from gauntlet_review import github

UNCOMMITTED = "uncommitted"


@attrs.frozen(kw_only=True)
class Target:
    """If `branch` is None, fixes are applied to the working tree.

    If there are `paths`, only they are reviewed. They are pathspecs from the top of the repository.
    A pull request that came through its forge is `fetched`.
    """

    name: str
    base: str
    head: str
    branch: str | None = None
    description: str | None = None
    paths: list[str] = attrs.Factory(list)
    fetched: FetchedPullRequest | None = None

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


def pull_request_target(
    project: Project, text: str, base: str | None, *, needs_forge: bool
) -> Target:
    """If the forge is not known, or has no token, `gh` may still reach it."""
    git, reference = Git(project.root), Reference.parse(text)
    if reference is None or reference.kind == "issue":
        raise GauntletError(f"{text!r} is no pull request; give its number or its URL")
    try:
        forge, remote = reference.locate(project)
    except GauntletError as no_forge:
        if needs_forge:
            raise
        with github.instead_of_forge(no_forge):
            pull, base_ref = github.fetch_pull_request(project, reference)
        fetched = None
    else:
        fetched = FetchedPullRequest.fetch(project, forge, remote, reference.number)
        pull, base_ref = fetched.pull, fetched.base_ref
    branch, head = _local_name(git, pull), pull.head
    if local := git.resolve(f"refs/heads/{branch}"):
        common = git.query("merge-base", local, head)
        if common not in (local, head):
            raise GauntletError(
                f"your branch {branch} has diverged from the pull request; update it"
            )
        head = local if common == head else head
    return Target(
        name=f"pr-{pull.number}",
        base=fork_point(project, head, base or base_ref),
        head=head,
        branch=branch,
        description=f"{pull.title}\n\n{pull.body}",
        fetched=fetched,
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


def _local_name(git: Git, pull: PullRequest) -> str:
    """The branch of someone else's fork has its owner in front."""
    if pull.fork is None:
        return pull.branch
    origin = (git.query("config", "remote.origin.url") or "").lower()
    is_own = re.search(rf"[/:]{re.escape(pull.fork.lower())}/[^/]+/?$", origin)
    return pull.branch if is_own else f"{pull.fork}/{pull.branch}"
