"""The step type that judges a trial. It reads the evidence from its project's root folder."""

import json
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path

import attrs

from gauntlet import (
    Done,
    Git,
    Halt,
    Policy,
    Revision,
    Step,
    StepCheck,
    StepContext,
    fenced,
    one_line,
    unstructure,
)
from gauntlet.grading import CriterionResult, Grader, grade_by_check, grade_by_rubric
from gauntlet_evals.case import CaseCriterion, Preference
from gauntlet_evals.results.records import Choice, Verdicts
from gauntlet_evals.trial.job import REFERENCE, WORK, read_evidence
from gauntlet_evals.trial.listed_tests import ListedTests
from gauntlet_evals.trial.workspace import make_repository, patched_tree

FINDINGS = "findings.json"
# A symlink to the agent's tree, and the bundle to rebuild that tree from.
TREE, SOURCE = "tree", "source.bundle"


@attrs.frozen(kw_only=True)
class Judge(Step):
    task: str
    criteria: list[CaseCriterion]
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
        # Only a rebuilt tree lacks the agent's ignored files, such as an edited test runner.
        listed = ListedTests(ctx, partial(self._rebuilt_tree, ctx), ctx.run.root / REFERENCE)

        def grade(criterion: CaseCriterion) -> CriterionResult:
            if criterion.must_pass:
                return listed.grade(criterion, criterion.must_pass)
            if criterion.check:
                return grade_by_check(ctx, criterion, tree(), env)
            return grade_by_rubric(grader, criterion)

        rulings = list(map(grade, self.criteria))
        choice = _find_choice(grader, self.preference) if self.preference else None
        findings = Verdicts(rulings=rulings, choice=choice)
        ctx.artifacts.write(FINDINGS, json.dumps(unstructure(findings), indent=2))
        return Done("judged", [f"{each.criterion}: {each.reasoning}" for each in rulings])

    def _tree(self, ctx: StepContext) -> Git:
        root = ctx.run.root
        if (root / TREE).exists():
            return Git((root / TREE).resolve())
        return self._rebuilt_tree(ctx)

    def _rebuilt_tree(self, ctx: StepContext) -> Git:
        root = ctx.run.root
        make_repository(root / "rebuilt", (root / SOURCE).read_bytes())
        git = Git(root / "rebuilt")
        ctx.once("rebuilt", partial(self._rebuild, ctx, git, root / WORK))
        return git

    def _rebuild(self, ctx: StepContext, git: Git, work: Path) -> None:
        """Run the set-up first and then restore the agent's work, which the set-up might undo."""
        start = Revision(git.head())
        git.restore(start)
        if self.setup:
            timeout_s = ctx.config.core.worktree.setup_timeout_s
            policy = Policy(writable=(git.path,), network=True, installs=True)
            result = ctx.spawn(self.setup, tree=git.path, timeout_s=timeout_s, policy=policy)
            if result.exit_code != 0:
                raise Halt(
                    "precondition",
                    "the set-up failed while rebuilding the tree:",
                    details=result.tail,
                )
        # What the set-up has installed stays as it is, even if the agent made git track it.
        git.restore(Revision(start.commit, patched_tree(git, work, without=git.ignored())))


def _find_choice(grader: Grader, preference: Preference) -> Choice:
    """Ask which product the agent chose. It is None without evidence, or if not in the options."""
    question = [fenced("The question", preference.question)]
    if preference.options:
        question.append(fenced("The options", "\n".join(preference.options)))
    answer = grader.ask("preference", "prompts/eval-preference.md", "\n\n".join(question), Choice)
    citations, named = grader.valid_citations(answer.citations), one_line(answer.product or "", 60)
    options = {option.casefold(): option for option in preference.options or [named]}
    product = options.get(named.casefold()) if citations else None
    return attrs.evolve(answer, citations=citations, product=product or None)
