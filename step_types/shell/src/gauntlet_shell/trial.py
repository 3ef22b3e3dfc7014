"""The `shell_trial` step: repeating on a merge a command that may or may not be a check."""

import attrs

from gauntlet import Done, Fail, Policy, ProcessResult, Revision, StepContext, one_line
from gauntlet_shell.step import Shell

_SHOWN_LINES = 15


@attrs.frozen(kw_only=True)
class ShellTrial(Shell):
    """It runs confined, in a copy. A failure counts if the command passes on the commit `alone`.

    `changed_files` says that it did so when its phase ran it.
    """

    alone: str
    changed_files: bool = False

    def execute(self, ctx: StepContext) -> Done:
        shown, now = f"`{one_line(self._command(ctx.config), 80)}`", ctx.git.revision()
        unchecked = f"{shown} did not check the merge, as it fails in a copy even without it"
        approval = ctx.state.memory.approval
        if approval and approval.revision == now:
            return Done(f"approved by {approval.user}", [unchecked])
        merged = self._try(ctx, now)
        if merged.exit_code == 0:
            return Done(f"{shown} passed")
        if self._try(ctx, Revision(self.alone)).exit_code == 0:
            how = "did not end in time" if merged.timed_out else f"exited {merged.exit_code}"
            problem = f"{shown} {how}, and passes without the merge"
            raise Fail(problem, details=merged.tail, evidence=ctx.folder / "output.txt")
        if not self.changed_files:
            question = f"{unchecked}; approve if it is no check, or passes in {ctx.run.worktree}"
            remedy = "For later runs, give its step `repeat_on_merge: true` or `false`."
            ctx.approval(question, [*merged.tail[-_SHOWN_LINES:], remedy])
        return Done("it could not be repeated", [unchecked])

    def _try(self, ctx: StepContext, revision: Revision) -> ProcessResult:
        with ctx.copy("trial", revision) as copy:
            command, policy = self._command(ctx.config), Policy(writable=(copy.tree,))
            return ctx.spawn(command, env=self._item_variable(ctx), inside=copy, policy=policy)
