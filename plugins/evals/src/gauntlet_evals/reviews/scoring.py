"""The step type that scores a review. Its worktree is the code that was reviewed."""

import json
from collections.abc import Sequence
from functools import cache

import attrs

from gauntlet import Done, Halt, Step, StepCheck, StepContext, one_line, structure, unstructure
from gauntlet.findings import LedgerEntry, severity_rank
from gauntlet.formatting import plural
from gauntlet.grading import CriterionResult
from gauntlet_evals.results.records import Verdicts
from gauntlet_evals.reviews.case import Bug
from gauntlet_evals.reviews.matching import match_findings
from gauntlet_evals.reviews.records import FOUND, Method, ReviewScore, ScoredFinding
from gauntlet_evals.reviews.replay import Replay
from gauntlet_evals.reviews.screening import Screen
from gauntlet_evals.trial.job import FIX, LEDGER
from gauntlet_evals.trial.judging import FINDINGS

# These bound the cost of scoring a reviewer that reports everything.
_MAX_REPLAYS = 10
_MAX_JUDGED = 10


@attrs.define
class _Scored:
    entry: LedgerEntry
    hit: Method | None = None
    reasons: list[str] = attrs.Factory(list)

    @property
    def kept(self) -> bool:
        return self.entry.status != "declined"

    def record(self) -> ScoredFinding:
        finding, triage = self.entry.finding, self.entry.triage
        return ScoredFinding(
            id=finding.id,
            severity=finding.severity,
            location=one_line(finding.location, 200),
            claim=one_line(finding.claim, 500),
            kept=self.kept,
            triage=one_line(f"{triage.action.replace('_', ' ')}: {triage.reasoning}", 500)
            if triage
            else None,
            hit=self.hit,
            reasons=self.reasons,
        )


@attrs.frozen(kw_only=True)
class ScoreReview(Step):
    """Without a `bug`, the case is a control, and its findings are only recorded."""

    bug: Bug | None = None
    judge: str | None = None

    def check(self, check: StepCheck) -> None:
        if self.judge:
            check.agent(self.judge, "none")
        if self.bug and self.bug.fix:
            check.judge()

    def execute(self, ctx: StepContext) -> Done:
        if not (ctx.run.root / LEDGER).exists():
            raise Halt("precondition", "this trial was not a review; run the case again")
        entries = structure(json.loads((ctx.run.root / LEDGER).read_bytes()), list[LedgerEntry])
        findings = list(map(_Scored, entries))
        if self.bug:
            self._find_hits(ctx, _screen(ctx, self.bug, entries), findings)
        score = ReviewScore(findings=[each.record() for each in findings])
        verdicts = Verdicts(rulings=[_ruling(score)] if self.bug else [], review=score)
        ctx.artifacts.write(FINDINGS, json.dumps(unstructure(verdicts), indent=2))
        return Done("scored", [each.reasoning for each in verdicts.rulings])

    def _find_hits(self, ctx: StepContext, screen: Screen, findings: list[_Scored]) -> None:
        def priority(each: _Scored) -> tuple[bool, bool, int]:
            elsewhere = not screen.is_at_the_bug(each.entry)
            return elsewhere, not each.kept, severity_rank(each.entry.finding.severity)

        findings = sorted(findings, key=priority)
        if screen.fix:
            _replay(Replay(ctx=ctx, fix=ctx.run.root / FIX, author=self.judge or ""), findings)
        if not _is_settled(findings):
            _judge(ctx, self.judge or "", screen, [each for each in findings if not each.hit])


def _screen(ctx: StepContext, bug: Bug, entries: Sequence[LedgerEntry]) -> Screen:
    @cache
    def read(path: str) -> list[str]:
        text = ctx.git.query("cat-file", "blob", f"HEAD:{path}") if path.isprintable() else None
        return _readable((text or "").encode(errors="surrogateescape")).split("\n")

    fix = _readable((ctx.run.root / FIX).read_bytes()) if bug.fix else ""
    return Screen(bug=bug, fix=fix, entries=entries, read=read)


def _readable(content: bytes) -> str:
    return content.decode(errors="replace").replace("\0", "").replace("\r\n", "\n")


def _is_settled(findings: Sequence[_Scored]) -> bool:
    """Once a finding that triage kept is a hit, no other can change the score."""
    return any(each.hit and each.kept for each in findings)


def _replay(replay: Replay, findings: Sequence[_Scored]) -> None:
    for each in findings:
        if (before := each.entry.before) and not each.entry.proven:
            each.reasons.append(f"With the bug, its reproduction {before.describe()}.")
    for number, each in enumerate((each for each in findings if each.entry.proven), 1):
        if _is_settled(findings):
            return
        if number > _MAX_REPLAYS:
            each.reasons.append(f"Only {_MAX_REPLAYS} reproductions are run with the fix.")
            continue
        replayed = replay.run(f"reproduction-{number}", each.entry)
        each.hit = "reproduction" if replayed.is_hit else None
        each.reasons.append(replayed.reason)


def _judge(ctx: StepContext, judge: str, screen: Screen, findings: Sequence[_Scored]) -> None:
    asked = list[_Scored]()
    for each in findings:
        if objection := screen.objection(each.entry):
            each.reasons.append(objection)
        elif len(asked) == _MAX_JUDGED:
            each.reasons.append(f"The judge reads only {_MAX_JUDGED} findings at the bug's lines.")
        else:
            asked.append(each)
    matches = match_findings(ctx, judge, screen, [each.entry for each in asked]) if asked else []
    for each, match in zip(asked, matches, strict=True):
        each.hit = "judge" if match.names_the_defect else None
        each.reasons.append(f"The judge: {one_line(match.reasoning, 1000)}")


def _ruling(score: ReviewScore) -> CriterionResult:
    if hits := score.hits:
        best = max(hits, key=lambda each: each.kept)
        fate = "and triage kept it" if best.kept else "but triage threw it away"
        reasoning = f"{best.id} is the bug, by the {best.hit}, {fate}."
        return CriterionResult(criterion=FOUND, passed=True, reasoning=reasoning)
    reasoning = f"The reviewer raised {plural(len(score.findings), 'finding')}, and missed the bug."
    return CriterionResult(criterion=FOUND, passed=False, reasoning=reasoning)
