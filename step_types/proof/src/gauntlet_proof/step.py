"""The `experiments` step."""

from pathlib import Path

import attrs

from gauntlet import Done, Evidence, Fail, Step, StepCheck, StepContext
from gauntlet.gates import ClauseEvidence, read_clauses, write_clauses, write_highlights
from gauntlet.test_results import ResultStore
from gauntlet_proof import STEP_TYPE, ProofSettings, wording
from gauntlet_proof.change import Change
from gauntlet_proof.clauses import Claim
from gauntlet_proof.investigation import investigate
from gauntlet_proof.lab import Lab
from gauntlet_proof.proof import Proof

_GAPS_PROMPT = "prompts/experiments-gaps.md"


@attrs.frozen(kw_only=True)
class Experiments(Step):
    """`command` runs the tests, in place of the config's `test_command`.

    `base` is the commit to compare with, in place of the start of the phase. With `shared`, test
    results are kept beyond the run.
    """

    command: str | None = None
    base: str | None = None
    shared: bool = False

    def check(self, check: StepCheck) -> None:
        if not self.command and "test_command" not in check.config.values:
            raise check.error("command", "is missing; give the command that runs the tests")

    def execute(self, ctx: StepContext) -> Done:
        proof = self._investigate(ctx)
        proof.save(ctx.folder)
        gaps = wording.gaps(proof)
        if gaps and self.on_fail and ctx.state.routes < self.on_fail.max_retries:
            advice = ctx.assets.read(_GAPS_PROMPT).splitlines()
            details = [*wording.plain_lines(gaps), "", *advice]
            raise Fail(wording.headline(proof), reason="precondition", details=details)
        if proof.clauses:
            write_clauses(ctx.folder, _clause_evidence(proof))
        write_highlights(ctx.folder, wording.highlights(proof))
        sections = wording.sections(proof, new_tests=not proof.clauses)
        details = [] if _is_repeated_later(ctx) else list(wording.plain_lines(sections))
        return Done(wording.headline(proof), details, Evidence(STEP_TYPE, wording.doubts(proof)))

    def _investigate(self, ctx: StepContext) -> Proof:
        git, head = ctx.git, ctx.git.content(ctx.git.revision())
        base = git("rev-parse", f"{ctx.changes(self.base or ctx.base_commit).base}^{{tree}}")
        languages = [each() for each in ctx.plugins.registry("gauntlet_languages").values()]
        change = Change(git, base, head, languages, ctx.run.state.start.folder)
        store = ResultStore(ctx, shared_folder(git.common_folder) if self.shared else None)
        command = self.command or ctx.config.values["test_command"]
        lab = Lab(ctx, store, command, head, ctx.config.get(ProofSettings).experiments.budget_s)
        return investigate(ctx, change, lab, _claims(ctx))


def shared_folder(git_folder: Path) -> Path:
    return git_folder / "gauntlet" / ".test-results"


def _claims(ctx: StepContext) -> list[Claim]:
    """The clauses that the last acceptance gate has checked."""
    earlier = ctx.run.state.leading_to(ctx.state)[:-1]
    saved = [
        read_clauses(ctx.run.step_folder(s.key)) for s in earlier if s.planned.type != STEP_TYPE
    ]
    clauses = next(filter(None, reversed(saved)), [])
    phase = ctx.item if clauses and isinstance(ctx.item, dict) else {}
    kept = {each["id"] for each in phase.get("acceptance") or [] if each.get("kept")}
    return [Claim(clause, clause.id in kept) for clause in clauses]


def _clause_evidence(proof: Proof) -> list[ClauseEvidence]:
    return [
        ClauseEvidence(
            id=each.id,
            clause=each.clause,
            tests=each.tests,
            shown=each.shown,
            not_shown=[*each.gaps, *each.unchecked],
        )
        for each in proof.clauses
    ]


def _is_repeated_later(ctx: StepContext) -> bool:
    """A gate shows every step's details, and needs only the last of these."""
    own = ctx.state.planned
    same = (s for s in ctx.run.state.start.steps if (s.type, s.stage) == (own.type, own.stage))
    return [own, *same][-1] != own
