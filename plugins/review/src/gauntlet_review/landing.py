"""Bringing a review's fixes to the user, without ever writing over their own changes."""

from pathlib import Path

import attrs

from gauntlet import Done, GauntletError, Git, Halt, Step, StepContext


@attrs.frozen(kw_only=True)
class Landing(Step):
    """Fast-forwards `branch`. With none, the fixes are applied to the checkout's files."""

    branch: str | None = None

    def execute(self, ctx: StepContext) -> Done:
        start, head = ctx.run.state.start, ctx.git.head()
        if not ctx.changes(start.base_commit, head):
            return Done("there are no fixes to bring over")
        try:
            if self.branch:
                _fast_forward(Git(ctx.run.root), self.branch, head)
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


def _fast_forward(checkout: Git, branch: str, commit: str) -> None:
    ref = f"refs/heads/{branch}"
    if holder := checkout("for-each-ref", "--format=%(worktreepath)", ref):
        Git(Path(holder))("merge", "--quiet", "--ff-only", "--no-autostash", commit)
    else:
        checkout("fetch", "--quiet", ".", f"{commit}:{ref}")


def _apply(ctx: StepContext, before: str, after: str) -> str:
    """Git applies all of a patch or none of it, and this one leaves the index alone."""
    checkout, patch = Git(ctx.run.root), ctx.folder / "fixes.patch"
    backup = f"refs/gauntlet/backup/{ctx.run.slug}/{ctx.run.id}/uncommitted"
    checkout("update-ref", backup, before)
    patch.parent.mkdir(parents=True, exist_ok=True)
    ctx.git("diff-tree", "--patch", "--binary", f"--output={patch}", before, after)
    applied_before_a_crash = checkout.query("apply", "--reverse", "--check", str(patch)) is not None
    if not applied_before_a_crash:
        checkout("apply", "--whitespace=nowarn", str(patch))
    return backup
