"""The one step of the run that judges a trial. Its project's folder holds the evidence."""

import json
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path

import attrs

from gauntlet import Done, Git, Halt, Revision, Step, StepCheck, StepContext, unstructure
from gauntlet.grading import Criterion, Grader, grade_by_check, grade_by_rubric
from gauntlet_evals.case import Preference
from gauntlet_evals.results.records import Findings
from gauntlet_evals.trial.job import REFERENCE, WORK, read_evidence
from gauntlet_evals.trial.preference import choice_of
from gauntlet_evals.trial.workspace import make_repository

FINDINGS = "findings.json"
# A link to the agent's own tree, or else the bundle from which to rebuild it.
TREE, SOURCE = "tree", "source.bundle"


@attrs.frozen(kw_only=True)
class Judge(Step):
    task: str
    criteria: list[Criterion]
    preference: Preference | None = None
    judge: str | None = None
    persona: str | None = None
    reference: str | None = None
    setup: str | None = None

    def check(self, check: StepCheck) -> None:
        if self.judge:
            check.agent(self.judge, "none")

    def execute(self, ctx: StepContext) -> Done:
        grader = Grader(
            ctx=ctx,
            evidence=read_evidence(ctx.run.root),
            judge=self.judge or "",
            persona=self.persona,
            task=self.task,
            reference=self.reference,
        )
        tree: Callable[[], Git] = cache(partial(self._tree, ctx))
        env = {"GAUNTLET_REFERENCE": str(ctx.run.root / REFERENCE)}
        rulings = [
            grade_by_check(ctx, each, tree(), env) if each.check else grade_by_rubric(grader, each)
            for each in self.criteria
        ]
        choice = choice_of(grader, self.preference) if self.preference else None
        findings = Findings(rulings=rulings, choice=choice)
        ctx.artifacts.write(FINDINGS, json.dumps(unstructure(findings), indent=2))
        return Done("judged", [f"{each.criterion}: {each.reasoning}" for each in rulings])

    def _tree(self, ctx: StepContext) -> Git:
        root = ctx.run.root
        if (root / TREE).exists():
            return Git((root / TREE).resolve())
        make_repository(root / "rebuilt", (root / SOURCE).read_bytes())
        git = Git(root / "rebuilt")
        ctx.once("rebuilt", partial(self._rebuild, ctx, git, root / WORK))
        return git

    def _rebuild(self, ctx: StepContext, git: Git, work: Path) -> None:
        """In the trial's own order, as the set-up might undo the agent's work."""
        start = Revision(git.head())
        git.restore(start)
        if work.stat().st_size:
            git("apply", "--cached", "--whitespace=nowarn", str(work))
        final = Revision(start.commit, git("write-tree"))
        git.restore(start)
        if self.setup:
            timeout_s = ctx.config.core.worktree.setup_timeout_s
            result = ctx.spawn(self.setup, tree=git.path, timeout_s=timeout_s)
            if result.exit_code != 0:
                raise Halt("precondition", "the set-up failed this time:", details=result.tail)
        git.restore(final)
