"""Applying a review's fixes to the user's checkout, without overwriting their changes."""

import os
from pathlib import Path

import attrs

from gauntlet import Done, GauntletError, Git, Halt, Step, StepContext


@attrs.frozen(kw_only=True)
class ReviewLanding(Step):
    """Fast-forwards `branch` from `tip`. With no branch, the checkout's files are patched."""

    branch: str | None = None
    tip: str | None = None

    def execute(self, ctx: StepContext) -> Done:
        start, head = ctx.run.state.start, ctx.git.head()
        if not ctx.changes(start.base_commit, head):
            return Done("there are no fixes to bring over")
        try:
            if self.branch:
                # A hook would run the fixes outside the sandbox, before anyone has read them.
                hooks = not ctx.config.sandbox.confines
                _fast_forward(Git(ctx.run.root), self.branch, self.tip, head, hooks=hooks)
                return Done(f"the fixes are on {self.branch}, now at {head[:10]}")
            backup = _apply(ctx, start.base_commit, head)
        except GauntletError as error:
            raise Halt(
                "precondition",
                f"the fixes clash with what you have changed since; they are on {start.branch}, "
                "so take them from there, or put your changes aside and resume",
                details=[str(error)],
            ) from None
        return Done(f"the fixes are in your working tree; it was saved before as {backup}")


def _fast_forward(checkout: Git, branch: str, tip: str | None, commit: str, *, hooks: bool) -> None:
    ref = f"refs/heads/{branch}"
    if checkout.resolve(ref) not in (tip, commit):
        raise GauntletError(f"{branch} has moved since the review began")
    if worktree := checkout("for-each-ref", "--format=%(worktreepath)", ref):
        safe_options = ("--ff-only", "--no-autostash", "--no-overwrite-ignore")
        settings = () if hooks else ("-c", f"core.hooksPath={os.devnull}")
        Git(Path(worktree))(*settings, "merge", "--quiet", *safe_options, commit)
    else:
        checkout("fetch", "--quiet", ".", f"{commit}:{ref}")


def _apply(ctx: StepContext, before: str, after: str) -> str:
    """Git applies all of a patch or none of it, and this one leaves the index alone."""
    checkout, patch = Git(ctx.run.root), ctx.folder / "fixes.patch"
    backup = f"refs/gauntlet/backup/{ctx.run.slug}/{ctx.run.id}/uncommitted"
    checkout("update-ref", backup, before)

    def differing(one: str, other: str, *options: str) -> set[str]:
        listing = ctx.git("diff-tree", "-r", "--name-only", "-z", *options, one, other)
        return set(listing.split("\0")[:-1])

    # Do not delete a file that the fixer only added to .gitignore.
    deleted = differing(before, after, "--diff-filter=D")
    kept = {name for name in deleted if (ctx.git.path / name).exists()}
    # After a crash, the patch may already be applied.
    if (differing(before, after) - kept) & differing(after, checkout.content(checkout.revision())):
        patch.parent.mkdir(parents=True, exist_ok=True)
        paths = (f":(exclude,literal){name}" for name in kept)
        ctx.git(
            "diff-tree", "--patch", "--binary", f"--output={patch}", before, after, "--", *paths
        )
        checkout("apply", "--whitespace=nowarn", str(patch))
    return backup
