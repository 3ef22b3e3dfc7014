"""Landing a run: build and test the merge in the scratch tree, and then fast-forward."""

from gauntlet import (
    ENGINE,
    Artifacts,
    Fail,
    GauntletError,
    Halt,
    Landing,
    Park,
    Revision,
    digest,
    display_path,
    one_line,
)
from gauntlet_landing.base_branch import BaseBranch


def land(landing: Landing) -> str:
    """Return the base branch's commit that has the work."""
    git, tip, published = landing.git, landing.tip, _published(landing.artifacts)
    base = BaseBranch(git, landing.run.state.start.base_branch)
    with base.locked(landing.tell):
        base.require_idle()
        before = base.commit
        if git.contains(before, tip):
            return before
        tree = _merged_tree(landing, base, before)
        if tree == git.content(Revision(before)):
            return before
        if landing.may_test and tree != git.content(Revision(tip)):
            _test(landing, base.name, git.commit_tree(tree, before, tip))
        after = _commit(landing, tree, before)
        if _published(landing.artifacts) != published:
            raise GauntletError("a document was edited while the merge was made; try again")
        base.fast_forward(before, after, landing.artifacts)
        return after


def _published(artifacts: Artifacts) -> list[bytes]:
    paths = map(artifacts.published_path, artifacts.documents)
    return [path.read_bytes() for path in paths if path.is_file()]


def _merged_tree(landing: Landing, base: BaseBranch, commit: str) -> str:
    trial = landing.trial_merge(commit, work_wins=_superseded(landing, commit))
    if not trial.conflicts:
        return trial.tree
    run, names = landing.run, one_line(", ".join(trial.conflicts), 120)
    remedy = f"`gauntlet sync {run.slug}` has the builder resolve that"
    if base.contains_work(landing.tip):
        remedy = f"it seems to be merged already, so use `gauntlet clean {run.slug}`"
    raise GauntletError(f"{run.state.start.branch} conflicts with {base.name} in {names}; {remedy}")


def _superseded(landing: Landing, base: str) -> set[str]:
    """The documents of which the base branch holds only a text that the run has had."""
    superseded = set()
    for name, history in landing.run.state.documents.items():
        path = landing.artifacts.repo_path(name)
        text = landing.git.query("show", f"{base}:{path}")
        # Git's output comes without its last newline.
        hashes = set() if text is None else {digest(text), digest(text + "\n")}
        if any(synced.hash in hashes for synced in history):
            superseded.add(path)
    return superseded


def _test(landing: Landing, base: str, merge: str) -> None:
    config = landing.config
    command = config.values["test_command"] if config.sets("test_command") else None
    landing.tell(f"{base} has moved, so the merge is being tested")
    try:
        note = landing.test(merge, fallback=command)
    except (Fail, Halt, Park) as stop:
        output = f" (see {display_path(stop.evidence)})" if stop.evidence else ""
        remedy = "--no-test lands it anyway"
        if isinstance(stop, Fail):
            remedy = f"`gauntlet sync {landing.run.slug}` has the builder fix that, and {remedy}"
        raise GauntletError(
            f"{base} is left as it was, since on the merge {stop.message}{output}; {remedy}"
        ) from None
    note = note or "no test ran, as the config has no test_command"
    landing.warn(f"on the merge with {base}, {note}")


def _commit(landing: Landing, tree: str, base: str) -> str:
    run, git, start = landing.run, landing.git, landing.run.state.start
    parents, command = [base, landing.tip], f"gauntlet finish {run.slug}, run {run.id}"
    message = f"Merge {start.branch} into {start.base_branch} ({command})"
    if not all(git.contains(base, earlier) for earlier in landing.bases):
        # The branch's history would bring back the commits that the person has dropped.
        parents = [base]
        message += "\n\n" + "\n".join(f"- {commit.subject}" for commit in run.state.commits)
        landing.tell(f"{start.base_branch} has been rewritten, so the work lands as one commit")
    message, author = landing.config.commit_message(message), git.user or ENGINE
    return git.commit_tree(tree, *parents, message=message, author=author)
