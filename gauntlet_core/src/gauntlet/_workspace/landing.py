"""Merging a finished run into its base branch, without disturbing other work in the checkout."""

from pathlib import Path

from gauntlet._errors import GauntletError
from gauntlet._record.run import Run
from gauntlet._text import digest, display_path, one_line, read_text
from gauntlet._workspace.artifacts import Artifacts
from gauntlet._workspace.git import ENGINE, Git, GitError
from gauntlet._workspace.worktree import Worktree


def is_merged(run: Run, worktree: Worktree) -> bool:
    tip, base = worktree.tip, f"refs/heads/{run.state.start.base_branch}"
    return not tip or worktree.checkout.query("merge-base", "--is-ancestor", tip, base) is not None


def merge(run: Run, worktree: Worktree, artifacts: Artifacts) -> str:
    """Merge the run's branch and return the base branch's new commit."""
    base = run.state.start.base_branch
    before = worktree.checkout.resolve(f"refs/heads/{base}")
    if before is None:
        raise GauntletError(f"the base branch {base} is gone; recreate it, or merge by hand")
    if is_merged(run, worktree):
        return before
    merged = _merge_in_worktree(run, worktree, artifacts, before)
    holder = _checked_out_in(worktree.checkout, base)
    if holder is None:
        worktree.checkout("update-ref", f"refs/heads/{base}", merged, before)
        _withdraw_published(worktree.checkout, artifacts)
        return merged
    # The published documents would be in the merge's way; staged, git sees that they agree.
    published = artifacts.documents if holder.path.samefile(run.root) else []
    for name in published:
        if (copy := artifacts.published_path(name)).is_symlink():
            copy.unlink()
        copy.write_bytes(artifacts.path(name).read_bytes())
        holder("add", "--sparse", "--force", "--", artifacts.repo_path(name))
    try:
        holder("merge", "--quiet", "--ff-only", merged)
    except GitError as error:
        for name in published:
            holder("reset", "--quiet", "--", artifacts.repo_path(name))
        raise GauntletError(
            f"cannot update {base} ({one_line(error.output, 200)}); "
            "commit or stash those changes and try again"
        ) from None
    return merged


def _withdraw_published(checkout: Git, artifacts: Artifacts) -> None:
    """Untracked copies of what the base now holds would stop git from switching to it."""
    for name in artifacts.documents:
        copy = artifacts.published_path(name)
        tracked = checkout("ls-files", "--", artifacts.repo_path(name))
        if not tracked and copy.is_file() and read_text(copy) == artifacts.read(name):
            copy.unlink()


def _merge_in_worktree(run: Run, worktree: Worktree, artifacts: Artifacts, base_commit: str) -> str:
    """A conflict is met here, where it can be undone, and never in the user's checkout."""
    git, branch, base = worktree.git, worktree.branch, run.state.start.base_branch
    if git.revision().dirty:
        raise GauntletError(
            f"{display_path(git.path)} has uncommitted changes; commit or remove them and try again"
        )
    message = f"Merge {branch} into {base} (gauntlet finish {run.slug}, run {run.id})"
    message = worktree.config.commit_message(message)
    superseded = _superseded(run, git, artifacts, base_commit)
    env = git.commit_env(git.user or ENGINE)
    git("switch", "--quiet", "--detach", base_commit)
    try:
        git("merge", "--quiet", "--no-ff", "-m", message, f"refs/heads/{branch}", env=env)
        return git.head()
    except GitError:
        conflicts = git("diff", "--name-only", "--diff-filter=U").splitlines()
        if conflicts and superseded.issuperset(conflicts):
            git("checkout", f"refs/heads/{branch}", "--", *conflicts)
            git("commit", "--quiet", "--no-verify", "-m", message, env=env)
            return git.head()
        git.query("merge", "--abort")
        if not conflicts:
            raise
        raise GauntletError(
            f"{branch} conflicts with {base} in {one_line(', '.join(conflicts), 120)}; run `git -C "
            f"{display_path(git.path)} merge {base}`, resolve it, commit, and try again"
        ) from None
    finally:
        git("switch", "--quiet", branch)


def _superseded(run: Run, git: Git, artifacts: Artifacts, base_commit: str) -> set[str]:
    """The documents of which the base branch holds only a text that the run has had."""
    return {
        artifacts.repo_path(name)
        for name, history in run.state.documents.items()
        if (text := git.query("show", f"{base_commit}:{artifacts.repo_path(name)}")) is not None
        # Git's output comes without its last newline.
        and {digest(text), digest(text + "\n")} & {synced.hash for synced in history}
    }


def _checked_out_in(checkout: Git, branch: str) -> Git | None:
    for entry in checkout("worktree", "list", "--porcelain").split("\n\n"):
        lines = entry.splitlines()
        if f"branch refs/heads/{branch}" in lines:
            return Git(Path(lines[0].removeprefix("worktree ")))
    return None
