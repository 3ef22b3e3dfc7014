"""The step type that mines. As a step, it has a run's trees, set-up and sandbox."""

import time
from functools import partial

import attrs

from gauntlet import Done, Halt, Project, Step, StepContext
from gauntlet.sources import Sources
from gauntlet.test_results import NO_REPORT_REMEDY, likely_cause
from gauntlet_evals.hidden_tests import sources_of
from gauntlet_evals.mining.fixes import Fix
from gauntlet_evals.mining.guessing import guessed_lab
from gauntlet_evals.mining.history import Commit, History, list_commits
from gauntlet_evals.mining.lab import UNFIT, Dropped, Lab
from gauntlet_evals.mining.log import Entry, MiningLog
from gauntlet_evals.mining.reviews import Changes
from gauntlet_evals.mining.tasks import Task, hidden_tests_of, verify
from gauntlet_evals.mining.wording import Wording, invented_names, not_given
from gauntlet_evals.mining.writing import CaseWriter


@attrs.frozen(kw_only=True)
class Mine(Step):
    """`commits` is a range, as git writes it. `settings` is for the `MiningLog`."""

    commits: str
    settings: str
    limit: int | None = None

    def execute(self, ctx: StepContext) -> Done:
        miner = _Miner(ctx, self.settings, self.timeout_s or 0)
        commits = list_commits(ctx.git, self.commits)
        for number, sha in enumerate(miner.log.until(self.limit, commits), 1):
            if sha not in miner.log.entries:
                miner.mine(sha, f"[{number}/{len(commits)}]")
        if problem := miner.wording.problem:
            ctx.warn(f"a task is its commit's message where the issue could not be read: {problem}")
        return Done("mined")


class _Miner:
    def __init__(self, ctx: StepContext, settings: str, timeout_s: float) -> None:
        project = Project(ctx.run.root, ctx.plugins)
        self.log = MiningLog(project, settings)
        self.wording = Wording(project)
        self._ctx = ctx
        self._lab = Lab(ctx)
        self._history = History(ctx.git, ctx.git.head(), partial(sources_of, ctx, ctx.git))
        self._writer = CaseWriter(project, timeout_s)
        self._used = {sha for entry in self.log.entries.values() for sha in entry.used}
        self._tests_can_run = False

    def mine(self, sha: str, position: str) -> None:
        commit = self._history.commit(sha)
        try:
            hidden = hidden_tests_of(commit)
        except Dropped as dropped:
            self.log.add(Entry(commit=sha, dropped=dropped.reason))
            return
        self._require_working_tests()
        started = time.monotonic()
        entry, outcome = self._try(commit, hidden, self._lab)
        if entry.dropped in UNFIT and (lab := self._other_lab(commit)):
            entry, outcome = self._try(commit, hidden, lab)
            entry, outcome = attrs.evolve(entry, guessed=True), f"with a guessed set-up, {outcome}"
        self.log.add(attrs.evolve(entry, seconds=round(time.monotonic() - started, 2)))
        self._ctx.progress(f"{position} {_short(commit)}: {outcome}")

    def _other_lab(self, commit: Commit) -> Lab | None:
        """The guess is for the parent, as a trial starts there."""
        lab = guessed_lab(self._ctx, commit.before.tree)
        return lab if lab and lab.recipe != self._lab.recipe else None

    def _try(self, commit: Commit, hidden: Sources, lab: Lab) -> tuple[Entry, str]:
        """Return what came of the commit, also in words."""
        try:
            entry = self._write_cases(verify(commit, hidden, lab), lab)
        except Dropped as dropped:
            return Entry(commit=commit.sha, dropped=dropped.reason), f"dropped, as {dropped}"
        return entry, ", ".join(entry.cases)

    def _write_cases(self, task: Task, lab: Lab) -> Entry:
        text, names = self.wording.task(task.commit), invented_names(task)
        unknown = not_given(names, text)
        # A case that has no set-up would get the config's.
        setup = lab.recipe.setup or (self._lab.recipe.setup and "true")
        cases = [self._writer.task(task, text, unknown, setup)]
        entry = Entry(commit=task.commit.sha, cases=cases, unknown_names=unknown)
        changes, used_before = Changes(lab, self._used), set(self._used)
        try:
            fix = Fix.of(task, names)
            change = changes.with_bug(fix)
        except Dropped as dropped:
            return attrs.evolve(entry, no_review=dropped.reason)
        found = filter(None, [change, changes.control_for(change, fix)])
        cases = [*cases, *(self._writer.review(each, setup) for each in found)]
        return attrs.evolve(entry, cases=cases, used=sorted(self._used - used_before))

    def _require_working_tests(self) -> None:
        """Otherwise a missing tool would drop every commit, and the log would remember that."""
        if self._tests_can_run:
            return
        ctx, head = self._ctx, self._history.head
        ctx.progress("Running the tests of HEAD, to see that they work here")
        try:
            seen = self._lab.run(head, head)
        except Dropped as dropped:
            remedy = "check it with `gauntlet doctor --run-tests`"
            raise Halt("precondition", f"at HEAD, {dropped}; {remedy}") from None
        if not seen.passed:
            cause = likely_cause(seen.run.process.tail, seen.tree, ctx.run.root)
            advice = f"{cause.problem}; {cause.remedy}" if cause else NO_REPORT_REMEDY
            raise Halt("precondition", f"at HEAD, no test is reported as passed: {advice}")
        self._tests_can_run = True


def _short(commit: Commit) -> str:
    return f"{commit.sha[:10]} {commit.subject}"
