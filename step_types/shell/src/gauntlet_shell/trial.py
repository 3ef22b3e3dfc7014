"""The `shell_trial` step: repeating on a merge a command that may or may not be a check."""

import attrs

from gauntlet import Done, Fail, Policy, ProcessResult, Revision, StepContext, one_line
from gauntlet_shell.step import Shell


@attrs.frozen(kw_only=True)
class ShellTrial(Shell):
    """It runs confined, in a copy. A failure counts if the command passes on the commit `alone`.

    `changed_files` says that it did so when its phase ran it.
    """

    alone: str
    changed_files: bool = False

    def execute(self, ctx: StepContext) -> Done:
        shown = f"`{one_line(self._command(ctx.config), 80)}`"
        merged = self._try(ctx, "merged", ctx.git.revision())
        if merged.exit_code == 0:
            return Done(f"{shown} passed")
        if self._try(ctx, "alone", Revision(self.alone)).exit_code == 0:
            how = "did not end in time" if merged.timed_out else f"exited {merged.exit_code}"
            problem = f"{shown} {how}, and passes without the merge"
            raise Fail(problem, details=merged.tail, evidence=ctx.folder / "output.txt")
        problem = f"{shown} did not check the merge, as it fails in a confined copy even without it"
        if not self.changed_files:
            remedy = "For later runs, give its step `repeat_on_merge: true` or `false`."
            question = f"{problem}; approve if it is no check, or passes in {ctx.run.worktree}"
            ctx.approval(question, [*merged.tail, remedy])
        return Done("it could not be repeated", [problem])

    def _try(self, ctx: StepContext, key: str, revision: Revision) -> ProcessResult:
        def run() -> ProcessResult:
            with ctx.copy(key, revision) as copy:
                command, policy = self._command(ctx.config), Policy(writable=(copy.tree,))
                return ctx.spawn(command, env=self._item_variable(ctx), inside=copy, policy=policy)

        return ctx.once(f"{key}/{ctx.git.content(revision)}", run, ProcessResult)
