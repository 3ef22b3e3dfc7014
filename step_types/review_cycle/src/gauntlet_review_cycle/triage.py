"""Deciding which findings are worth a fix, and which decisions are a person's."""

from __future__ import annotations

from pathlib import PurePosixPath
from typing import TYPE_CHECKING

from gauntlet import StepContext, write_text
from gauntlet_review_cycle.briefs import Briefs
from gauntlet_review_cycle.ledger import Entry, Ledger
from gauntlet_review_cycle.records import as_json
from gauntlet_review_cycle.replies import Triage

if TYPE_CHECKING:
    from gauntlet_review_cycle.step import ReviewCycle


def triage_new_findings(
    step: ReviewCycle, ctx: StepContext, ledger: Ledger, briefs: Briefs
) -> list[Entry]:
    """Give each new finding a verdict; return those on which a model may not have the last word."""
    new = [entry for entry in ledger.open if not entry.triage and not entry.ruled]
    work = briefs.work() if new else ""
    for entry in new:
        key, prompt = f"r{ledger.rounds}-triage/{entry.id}", briefs.triage(entry, work)
        triage = _ask(ctx, key, step.triager, prompt)
        if step.escalation_agent and _needs_second_opinion(entry, triage):
            triage = _ask(ctx, f"{key}-escalated", step.escalation_agent, prompt)
            entry.escalated = True
        entry.settle(triage)
    return [entry for entry in new if _is_contested(entry, step, ctx)]


def _ask(ctx: StepContext, key: str, profile: str, prompt: str) -> Triage:
    triage = ctx.agent(key, profile, prompt, access="none", returns=Triage)
    write_text(ctx.folder / key / "verdict.json", as_json(triage))
    return triage


def _needs_second_opinion(entry: Entry, triage: Triage) -> bool:
    severity = entry.finding.severity
    return severity == "blocking" or (severity == "major" and triage.confidence == "low")


def _is_contested(entry: Entry, step: ReviewCycle, ctx: StepContext) -> bool:
    triage = entry.triage
    if triage is None:
        return True
    target = PurePosixPath(triage.target_artifact or "").name
    if triage.action != "reject" and target != step.document and target in ctx.artifacts.documents:
        return True
    if not _needs_second_opinion(entry, triage):
        return False
    # Dropping a blocker takes two models that are sure that it is no real defect.
    dropped = triage.action != "fix_now" and (triage.verdict == "legitimate" or not entry.escalated)
    return triage.confidence == "low" or dropped
