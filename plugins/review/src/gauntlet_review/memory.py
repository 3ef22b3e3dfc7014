"""What the last review of a branch has read and found, for the next one to start from."""

from typing import Self

import attrs

from gauntlet import GauntletError, Git, Project, Run, suggest
from gauntlet.findings import Ledger, LedgerEntry, LineTracker, dismiss, read_ledgers
from gauntlet_review.pipeline import CYCLE_TYPES
from gauntlet_review.request import Request


@attrs.frozen
class Memory:
    """The last `run` whose reviewers have all answered, and its `ledgers` by step."""

    run: Run
    request: Request | None
    ledgers: dict[str, Ledger]

    @classmethod
    def find(cls, project: Project, slug: str) -> Self | None:
        for folder in project.run_folders(slug):
            run = Run(project.root, folder)
            cycles = {step.key for step in run.state.steps if step.planned.type in CYCLE_TYPES}
            ledgers = read_ledgers(run)
            if cycles and cycles <= ledgers.keys():
                return cls(run, Request.of(run), ledgers)
        return None

    @property
    def has_landed(self) -> bool:
        return self.run.status == "done"

    @property
    def head(self) -> str:
        """The last commit that was read. It has the fixes only if they reached the branch."""
        state = self.run.state
        return state.last_commit if self.has_landed else state.start.base_commit

    def carried(self, git: Git, head: str, *, only_dismissed: bool) -> dict[str, Ledger]:
        """Return the ledgers to start from, with each finding at its lines in `head`."""
        tracker, carried = LineTracker(git, head), {}
        for key, ledger in self.ledgers.items():
            entries = [
                _reopened(tracker.follow(entry))
                for entry in ledger.entries.values()
                if self._lasts(entry) and (entry.status == "waived" or not only_dismissed)
            ]
            carried[key] = Ledger(entries={entry.id: entry for entry in entries})
        return carried

    def dismiss(self, name: str, notes: str) -> LedgerEntry:
        """Close the finding with this id, and return it as it was."""
        for key, ledger in self.ledgers.items():
            if entry := ledger.entries.get(name.upper()):
                if not self._lasts(entry):
                    raise GauntletError(f"{entry.id} is fixed, or is no finding of a reviewer")
                dismiss(self.run.step_folder(key), entry.id, notes)
                return entry
        known = [each for ledger in self.ledgers.values() for each in ledger.entries]
        raise GauntletError(f"the last review has no finding {name!r}; {suggest(name, known)}")

    def _lasts(self, entry: LedgerEntry) -> bool:
        """An entry with no commit is about its own run, such as a failure of the tests."""
        is_fixed = entry.status == "fixed" and (self.has_landed or not entry.fixed_in)
        return entry.commit is not None and not is_fixed


def _reopened(entry: LedgerEntry) -> LedgerEntry:
    """Return an entry as one of an earlier review, with no fix tried and no question asked."""
    entry = attrs.evolve(entry, round=0, fixed_in=[], after=None, confirmation=None)
    if entry.status in ("open", "fixed"):
        is_accepted = entry.triage is not None and entry.triage.action == "fix_now"
        triage = entry.triage if is_accepted else None
        return attrs.evolve(entry, status="open", ruled=False, triage=triage)
    return entry
