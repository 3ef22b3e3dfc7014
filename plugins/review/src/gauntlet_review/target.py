"""What to review: a base commit, a head commit, and the branch that gets the fixes."""

import re

import attrs

from gauntlet import GauntletError, Git, Project, digest
from gauntlet.commands import commit_of_working_tree, fork_point
from gauntlet_review import github

_PULL_REQUEST = re.compile(r"#?(\d+)|https://[\w.-]+/([\w.-]+/[\w.-]+)/pull/(\d+)(?:[/#?].*)?")
_PR_FIELDS = "title,body,baseRefName,headRefName,isCrossRepository,headRepositoryOwner"


@attrs.frozen(kw_only=True)
class Target:
    """If `branch` is None, fixes are applied to the working tree."""

    name: str
    base: str
    head: str
    branch: str | None = None
    description: str | None = None

    @property
    def slug(self) -> str:
        plain = re.sub(r"[^A-Za-z0-9_-]+", "-", self.name)[:40]
        return f"review-{plain}" + (f"-{digest(self.name)[-8:]}" if plain != self.name else "")


def branch_target(project: Project, name: str | None, base: str | None) -> Target:
    git = Git(project.root)
    name = name or git.branch() or "HEAD"
    is_branch = git.resolve(f"refs/heads/{name}") is not None
    head = git.resolve(f"refs/heads/{name}" if is_branch else name)
    if head is None:
        raise GauntletError(f"there is no branch or commit {name!r}; see `git branch`")
    start = fork_point(project, head, base)
    return Target(name=name, base=start, head=head, branch=name if is_branch else None)


def uncommitted_target(project: Project, base: str | None) -> Target:
    head = commit_of_working_tree(project)
    return Target(name="uncommitted", base=fork_point(project, head, base or "HEAD"), head=head)


def pull_request_target(project: Project, reference: str, base: str | None) -> Target:
    git, found = Git(project.root), _PULL_REQUEST.fullmatch(reference)
    if found is None:
        raise GauntletError(f"{reference!r} is no pull request; give its number or its URL")
    origin = git.query("config", "remote.origin.url")
    if origin is None:
        raise GauntletError("there is no remote called origin to fetch the pull request from")
    own = re.split("[/:]", origin.lower().rstrip("/").removesuffix(".git"))[-2:]
    if found[2] and found[2].lower().split("/") != own:
        raise GauntletError(f"that pull request is of {found[2]}; run this in a clone of it")
    number = found[1] or found[3]
    pull = github.view(project, "pr", found[0] if found[2] else number, _PR_FIELDS)
    head_ref, base_ref = f"refs/gauntlet/pr/{number}", f"refs/gauntlet/pr-base/{number}"
    refspecs = (
        f"+refs/pull/{number}/head:{head_ref}",
        f"+refs/heads/{pull['baseRefName']}:{base_ref}",
    )
    git("fetch", "--quiet", "origin", *refspecs)
    owner = f"{pull['headRepositoryOwner']['login']}/" if pull["isCrossRepository"] else ""
    branch, head = owner + pull["headRefName"], git("rev-parse", head_ref)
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
