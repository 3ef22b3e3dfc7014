"""The evidence about a whole run's work."""

from gauntlet import Run, StepState
from gauntlet.findings import LedgerEntry
from gauntlet.formatting import sandbox_notice
from gauntlet.gates import ClauseEvidence
from gauntlet.status._pull_request.evidence import was_confined
from gauntlet.status._pull_request.work import Work


class RunEvidence:
    """What a run's pull request rests on. A recheck replaces the evidence before it."""

    def __init__(self, run: Run) -> None:
        self._work = Work(run)

    @property
    def checks(self) -> list[StepState]:
        """The steps whose evidence about the code still holds."""
        return self._work.checks

    @property
    def clauses(self) -> list[ClauseEvidence]:
        """Each clause, as the last step that checked it left it."""
        return self._work.clauses

    @property
    def findings(self) -> list[tuple[StepState, LedgerEntry]]:
        """Each finding, with the last review that had it."""
        return self._work.findings

    @property
    def confined(self) -> bool:
        """Whether all of the work ran in a sandbox."""
        return bool(self._work.sandboxes) and was_confined(self._work)

    @property
    def confinement(self) -> str:
        """A line that says what ran confined, and why the rest did not."""
        return sandbox_notice(self._work.run, self._work.sandboxes)
