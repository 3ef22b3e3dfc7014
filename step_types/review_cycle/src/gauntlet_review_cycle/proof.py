"""Running findings' reproductions: each must fail before its fix, and pass after it."""

from collections.abc import Sequence
from contextlib import ExitStack
from functools import cache, partial

from gauntlet import Copy, Git, Revision, StepContext, Verdict
from gauntlet_review_cycle.ledger import Entry, Trial

_SHOWN_LINES = 30
# What a shell exits with when it cannot find or start a program.
_DID_NOT_START = (126, 127)


def try_reproductions(
    ctx: StepContext, key: str, entries: Sequence[Entry], *, author: str, timeout_s: float
) -> list[Trial]:
    """Run them on the worktree as it is now, one after another in a throwaway copy."""
    with ExitStack() as stack:

        @cache
        def shared_copy() -> Copy:
            return stack.enter_context(ctx.copy("reproduction"))

        def attempt(entry: Entry) -> Trial:
            copy, log_as = shared_copy(), f"{key}/{entry.id}"
            Git(copy.tree).restore(Revision(ctx.git.head()))
            command = entry.finding.reproduction or ""
            result = ctx.try_command(
                command, author=author, inside=copy, timeout_s=timeout_s, log_as=log_as
            )
            if isinstance(result, Verdict):
                return Trial("could_not_run", f"the judge denied it: {result.reason}")
            output = "\n".join(result.tail[-_SHOWN_LINES:])
            if result.timed_out:
                return Trial("could_not_run", f"it was ended after {timeout_s:g} s")
            if result.exit_code in _DID_NOT_START:
                return Trial("could_not_run", output)
            return Trial("failed" if result.exit_code else "passed", output)

        return [ctx.once(f"{key}/{entry.id}", partial(attempt, entry), Trial) for entry in entries]
