"""Running findings' reproductions: each must fail before its fix, and pass after it."""

from collections.abc import Sequence
from functools import partial

from gauntlet import Fail, StepContext, Verdict
from gauntlet.findings import LedgerEntry, ReproductionResult

_SHOWN_LINES = 30
# What a shell exits with when it cannot find or start a program.
_DID_NOT_START = (126, 127)


def run_reproductions(
    ctx: StepContext, key: str, entries: Sequence[LedgerEntry], *, author: str, timeout_s: float
) -> list[ReproductionResult]:
    """Run each finding's reproduction in the scratch tree, on the current work."""

    def attempt(entry: LedgerEntry) -> ReproductionResult:
        command, log_as = entry.finding.reproduction or "", f"{key}/{entry.id}"
        try:
            with ctx.copy("reproduction") as copy:
                result = ctx.try_command(
                    command, author=author, inside=copy, timeout_s=timeout_s, log_as=log_as
                )
        except Fail as failure:
            return ReproductionResult("could_not_run", failure.message)
        if isinstance(result, Verdict):
            return ReproductionResult("could_not_run", f"the judge denied it: {result.reason}")
        output = "\n".join(result.tail[-_SHOWN_LINES:])
        if result.timed_out:
            return ReproductionResult("could_not_run", f"it was ended after {timeout_s:g} s")
        if result.exit_code in _DID_NOT_START or result.blocked:
            return ReproductionResult("could_not_run", output)
        return ReproductionResult("failed" if result.exit_code else "passed", output)

    return [
        ctx.once(f"{key}/{entry.id}", partial(attempt, entry), ReproductionResult)
        for entry in entries
    ]
