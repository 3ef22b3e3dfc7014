"""Pushing a run's branch, and opening or updating its one pull request."""

import re

from gauntlet import GauntletError, Git, Run, digest
from gauntlet.discussions import Reference
from gauntlet.forges import Forge, ForgeUnavailable, PullRequest, marked, marker_of, write_once
from gauntlet.formatting import plural
from gauntlet.status import describe_pull_request
from gauntlet_pull_requests.publication import Blocked, Publication
from gauntlet_pull_requests.remote import Remote


def require_pushable(run: Run, remote: Remote, commit: str) -> None:
    """Raise `GauntletError` if a push would be forced, or would publish more than the run."""
    git, start = Git(run.root), run.state.start
    base = remote.tip(start.base_branch)
    if base is None:
        raise GauntletError(f"{remote.name} has no branch {start.base_branch}; push it first")
    theirs = remote.tip(start.branch)
    require_nothing_dropped(run, remote, theirs)
    known = ["--not", base, *([theirs] if theirs else [])]
    if unpushed := int(git("rev-list", "--count", run.state.bases[-1], *known)):
        raise GauntletError(
            f"the run is built on {plural(unpushed, 'commit')} that {remote.name}'s "
            f"{start.base_branch} lacks; push {start.base_branch} first"
        )
    if theirs and not git.contains(commit, theirs):
        publication = Publication.of(run)
        if publication and publication.pushed != theirs:
            remedy = f"`gauntlet publish {run.slug}` merges them in"
        else:
            remedy = "Gauntlet never force-pushes, so delete or rename that branch there"
        raise GauntletError(f"{remote.name}'s {start.branch} has other commits; {remedy}")


def require_nothing_dropped(run: Run, remote: Remote, theirs: str | None) -> None:
    """Raise `Blocked` if a person has taken commits off the branch, which is now at `theirs`.

    They may have had a secret in them. A rebase that keeps every change drops nothing.
    """
    publication = Publication.of(run)
    if not publication or theirs in (None, publication.pushed):
        return
    only_ours = ("--cherry-pick", "--right-only", "--no-merges", "--full-history")
    both = f"{theirs}...{publication.pushed}"
    if dropped := int(Git(run.root)("rev-list", "--count", *only_ours, both, "--", ".")):
        raise Blocked(
            f"someone has taken {plural(dropped, 'commit')} off {remote.name}'s "
            f"{run.state.start.branch}, and a push would undo that; go on by hand"
        )


def find_pull_request(run: Run, forge: Forge, commit: str) -> PullRequest | None:
    """Return the run's own. An earlier run of the slug may have had one from the same branch."""
    if publication := Publication.of(run):
        return forge.pull_request(publication.number)
    found = forge.pull_requests(run.state.start.branch)
    return next((each for each in found if each.state == "open" or each.head == commit), None)


def open_pull_request(run: Run, forge: Forge, commit: str, *, draft: bool) -> PullRequest:
    start, title = run.state.start, describe_pull_request(run).title[:200]
    write_once(
        lambda: find_pull_request(run, forge, commit) is not None,
        lambda: forge.open_pull_request(
            branch=start.branch,
            base_branch=start.base_branch,
            title=title,
            body=_description(run, forge),
            draft=draft,
        ),
    )
    if pull := find_pull_request(run, forge, commit):
        return pull
    raise GauntletError("the forge does not list the pull request that it has opened; try again")


def update_description(run: Run, forge: Forge, number: int) -> bool:
    """Return False, and change nothing, if a person has written or edited the description."""
    wanted = _description(run, forge)

    def is_settled() -> bool:
        body = forge.pull_request(number).body
        return marker_of(body) == marker_of(wanted) or not _is_ours(body)

    write_once(is_settled, lambda: forge.set_description(number, wanted))
    return _is_ours(forge.pull_request(number).body)


def _description(run: Run, forge: Forge) -> str:
    body = describe_pull_request(run).body
    if issue := _issue_number(run, forge):
        body = f"Closes #{issue}\n\n{body}"
    return marked(body, _marker(body))


def _marker(body: str) -> str:
    """Forges change line endings and trim the ends."""
    return f"description:{digest(' '.join(body.split()))[-16:]}"


def _is_ours(body: str) -> bool:
    return not body.strip() or marker_of(body) == _marker(body.rpartition("<!--")[0])


def _issue_number(run: Run, forge: Forge) -> int | None:
    """The PRD names the issue. It is read as the person gave it, so that no agent can change it."""
    git, path = Git(run.worktree), f"{run.state.start.folder}/prd.md"
    base = run.state.start.base_commit
    edits = git("rev-list", "--reverse", "--first-parent", f"{base}..HEAD", "--", path).split()
    supplied = run.state.documents.get("prd.md", [])[:1]
    texts = (
        git.query("cat-file", "blob", f"{commit}:{path}") or "" for commit in (*edits[:1], base)
    )
    hashes = {each.hash for each in supplied if each.source == "supplied"}
    text = next((each for each in texts if {digest(each), digest(each + "\n")} & hashes), "")
    line = re.search(r"(?im)^Issue: *(\S+)\s*$", text.partition("```")[0])
    reference = line and Reference.parse(line[1])
    if not reference or reference.kind != "issue":
        return None
    return reference.number if _is_on(forge, reference) else None


def _is_on(forge: Forge, issue: Reference) -> bool:
    """A forge's own links differ from `forge.url` behind a proxy, and after a rename."""
    if str(issue.repository).lower() == f"{forge.url}/{forge.repository}".lower():
        return True
    try:
        return Reference.parse(forge.issue(issue.number).url) == issue
    except ForgeUnavailable:
        raise
    except GauntletError:
        return False
