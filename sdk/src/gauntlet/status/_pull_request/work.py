"""The steps of a run that a pull request tells of, and which of their results still hold."""

from datetime import datetime
from functools import cached_property
from itertools import takewhile

from gauntlet import Run, StepState, events
from gauntlet.findings import Ledger, LedgerEntry, read_ledger, read_ledgers
from gauntlet.gates import ClauseEvidence, Highlights, read_clauses, read_highlights
from gauntlet.status._pull_request.branch import Branch

# These neither build nor check the work, so its description is the same before and after them.
_UNTOLD_TYPES = ("publish", "merge_branch", "retrospective")


class Work:
    """`done` has the steps that built and checked it, in order."""

    def __init__(self, run: Run) -> None:
        self.run = run
        self.branch = Branch(run)
        self.done = [step for step in run.state.steps if _is_told(step) and step.status == "done"]

    @cached_property
    def unfinished(self) -> list[StepState]:
        """The steps that are still to come. While the work is published, those before that."""
        state = self.run.state
        earlier = takewhile(lambda s: _is_told(s) or s is not state.current, state.steps)
        return [step for step in earlier if _is_told(step) and not step.finished]

    @cached_property
    def joins(self) -> list[tuple[Run, StepState]]:
        """The steps in which phases that were built side by side were merged and checked."""
        return [
            (child, step)
            for child in self.run.joined_children().values()
            for step in child.state.steps
            if step.status == "done" and step.planned not in child.state.start.steps
        ]

    @cached_property
    def checks(self) -> list[StepState]:
        """The steps whose evidence about the code no recheck has replaced.

        Every review counts. The last run of the tests replaces all others, and any other check
        replaces one of its kind in the same stage and phase.
        """
        steps = [*self.done, *(step for _, step in self.joins)]
        latest: dict[tuple[object, ...], StepState] = {}
        for step in sorted(steps, key=_end_time):
            if step.evidence is None or step.planned.reviews:
                continue
            kind = step.evidence.kind
            scopes = {"tests": (), "review": (id(step),)}
            latest[kind, *scopes.get(kind, (step.planned.stage, step.iteration))] = step
        standing = set(map(id, latest.values()))
        return [step for step in steps if id(step) in standing]

    def checks_of(self, kind: str) -> list[StepState]:
        return [step for step in self.checks if step.evidence and step.evidence.kind == kind]

    def of_type(self, step_type: str) -> list[StepState]:
        steps = (*self.done, *(step for _, step in self.joins))
        return [step for step in steps if step.planned.type == step_type]

    def highlights(self, step: StepState) -> Highlights:
        return read_highlights(self.run.step_folder(step.key))

    @cached_property
    def clauses(self) -> list[ClauseEvidence]:
        """Each clause, as the last step that checked it left it."""
        saved = (read_clauses(self.run.step_folder(step.key)) or [] for step in self.done)
        return list({(each.id, each.clause): each for listed in saved for each in listed}.values())

    @cached_property
    def ledgers(self) -> dict[str, Ledger]:
        """By step key. A step that was rolled back still has its files, but no attempt."""
        state = self.run.state
        return {key: it for key, it in read_ledgers(self.run).items() if state.step(key).attempts}

    @cached_property
    def findings(self) -> list[tuple[StepState, LedgerEntry]]:
        """Each finding, as the last review that had it left it."""
        own = ((self.run.state.step(key), ledger) for key, ledger in self.ledgers.items())
        of_joins = ((step, read_ledger(child.step_folder(step.key))) for child, step in self.joins)
        latest = {
            (entry.finding.location, entry.finding.claim): (step, entry)
            for step, ledger in (*own, *of_joins)
            for entry in (ledger.entries.values() if ledger else ())
        }
        return list(latest.values())

    @cached_property
    def sandboxes(self) -> dict[str, bool]:
        """As `RunState.sandboxes`, for the drives in which work was done."""
        state, used, drive = self.run.state, {}, None
        for event in self.run.history():
            if isinstance(event, events.DriveStarted):
                drive = event
            if drive and isinstance(event, events.StepStarted) and _is_told(state.step(event.step)):
                used[drive.sandbox] = drive.confined
        return used or state.sandboxes

    def is_added(self, step: StepState) -> bool:
        """Whether its stage was added to the run later, as by `sync`."""
        return step.planned not in self.run.state.start.steps


def last_commit(step: StepState) -> str | None:
    """Return the commit at which a step left the branch."""
    end = step.attempts[-1].end if step.attempts else None
    return end.commit if end else None


def _end_time(step: StepState) -> datetime:
    last = step.attempts[-1]
    return last.ended or last.started


def _is_told(step: StepState) -> bool:
    return step.planned.type not in _UNTOLD_TYPES
