"""What the last review of a branch has read and found, for the next one to start from."""

import re
from collections.abc import Iterator
from pathlib import PurePosixPath
from typing import Self

import attrs

from gauntlet import GauntletError, Git, Project, Run, suggest
from gauntlet.findings import Ledger, LedgerEntry, LineTracker, dismiss, read_ledgers
from gauntlet_review.checkouts import reviews_of
from gauntlet_review.pipeline import CYCLE_TYPES
from gauntlet_review.request import Request
from gauntlet_review.reviewed import has_all_of, lacks_some_of, reviewed_part
from gauntlet_review.target import UNCOMMITTED, Target


@attrs.frozen
class Memory:
    """A `run` whose reviewers have all answered, and its `ledgers` by step.

    It `has_landed` if it has finished, and its fixes have not been dropped since.
    """

    run: Run
    request: Request | None
    ledgers: dict[str, Ledger]
    has_landed: bool

    @classmethod
    def find(cls, project: Project, target: Target) -> Self | None:
        return next(cls.history(project, target), None)

    @classmethod
    def history(cls, project: Project, target: Target) -> Iterator[Self]:
        """Yield the reviews of `target`, from the newest back to the last with `--full`."""
        git = Git(project.root)
        for run in reviews_of(project, target):
            cycles = {step.key for step in run.state.steps if step.planned.type in CYCLE_TYPES}
            ledgers = read_ledgers(run)
            if cycles and cycles <= ledgers.keys():
                request, fixes = (
                    Request.of(run),
                    (run.state.start.base_commit, run.state.last_commit),
                )
                has_landed = run.status == "done" and not lacks_some_of(git, target.head, fixes)
                yield cls(run, request, ledgers, has_landed)
                if request and request.full:
                    return

    @property
    def head(self) -> str:
        """The last commit that was read. It has the fixes only if they reached the branch."""
        state = self.run.state
        return state.last_commit if self.has_landed else state.start.base_commit

    def read_part(self, git: Git, target: Target) -> str:
        """Return a commit that differs from the head of `target` by what is new since."""
        if self.request is None:
            return target.base
        return reviewed_part(git, (self.request.base, self.head), (target.base, target.head))

    def is_of_other_work(self, git: Git, target: Target, *, has_chosen_base: bool) -> bool:
        """Whether the name that this review had now stands for something else."""
        base = self.request and self.request.base
        if target.name == UNCOMMITTED and target.branch is None:
            if base == target.base:
                return False
            # A commit may have taken only a part of what was reviewed.
            has_moved_on = base and git.contains(target.base, base)
            return not has_moved_on or self.read_part(git, target) == target.base
        if has_chosen_base:
            return False
        is_squashed = (
            base and base != target.base and has_all_of(git, target.base, (base, self.head))
        )
        return bool(is_squashed) or git.contains(target.base, self.head)

    def carried(self, git: Git, target: Target, *, afresh: bool) -> dict[str, Ledger]:
        """Return the ledgers to start from, with each finding at its lines in `target`.

        To start `afresh` forgets the findings in what is read again, unless they are dismissed.
        """
        tracker, carried = LineTracker(git, target.head), {}
        listing = ("diff-tree", "-r", "-z", "--name-only", target.base, target.head)
        read_again = set(git(*listing, "--", *target.paths).split("\0"))

        def is_kept(entry: LedgerEntry) -> bool:
            is_elsewhere = bool(target.paths) and entry.place.path not in read_again
            return not afresh or entry.status == "waived" or is_elsewhere

        for key, ledger in self.ledgers.items():
            lasting = filter(self._lasts, ledger.entries.values())
            entries = (_reopened(_followed(entry, tracker)) for entry in lasting)
            carried[key] = Ledger(entries={entry.id: entry for entry in entries if is_kept(entry)})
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


def _followed(entry: LedgerEntry, tracker: LineTracker) -> LedgerEntry:
    """A command that names a file passes or fails for another reason once the file has gone."""
    moved = tracker.follow(entry)
    has_gone = moved.place.path != entry.place.path or (moved.misplaced and not entry.misplaced)
    name = re.escape(PurePosixPath(entry.place.path).stem)
    if has_gone and re.search(rf"(?<!\w){name}(?!\w)", entry.finding.reproduction or ""):
        finding = attrs.evolve(moved.finding, reproduction=None)
        return attrs.evolve(moved, finding=finding, before=None)
    return moved


def _reopened(entry: LedgerEntry) -> LedgerEntry:
    """Return an entry as one of an earlier review, with no fix tried and no question asked."""
    entry = attrs.evolve(entry, round=0, fixed_in=[], after=None, confirmation=None)
    if entry.dismissal:
        return attrs.evolve(entry, status="waived", ruled=True)
    if entry.status in ("open", "fixed"):
        is_accepted = entry.triage is not None and entry.triage.action == "fix_now"
        triage = entry.triage if is_accepted else None
        return attrs.evolve(entry, status="open", ruled=False, triage=triage)
    return entry
