"""Deciding which findings to fix, and which need a decision from a person."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from pathlib import PurePosixPath
from typing import TYPE_CHECKING

from gauntlet import StepContext, write_text
from gauntlet.findings import LedgerEntry, Triage
from gauntlet_review_cycle import ReviewSettings
from gauntlet_review_cycle.precedents import Precedents
from gauntlet_review_cycle.prompts import Prompts
from gauntlet_review_cycle.records import as_json

if TYPE_CHECKING:
    from gauntlet_review_cycle.step import ReviewCycle


def triage_findings(
    step: ReviewCycle, ctx: StepContext, prompts: Prompts, key: str, entries: Sequence[LedgerEntry]
) -> list[LedgerEntry]:
    """Triage each finding, and return those that a person must decide.

    The calls are independent, so they run concurrently.
    """
    precedents = Precedents(ctx)

    def ask(name: str, profile: str, prompt: str) -> Triage:
        triage = ctx.agent(f"{key}/{name}", profile, prompt, access="none", returns=Triage)
        if not triage.reasoning.strip() or prompts.is_from_an_example(triage.reasoning):
            reasoning = f"{profile} gave no reasoning of its own, so the finding stands."
            triage = Triage(
                reasoning=reasoning, verdict="legitimate", action="fix_now", confidence="low"
            )
        write_text(ctx.folder / key / name / "verdict.json", as_json(triage))
        return triage

    def decide(entry: LedgerEntry) -> tuple[Triage, bool]:
        prompt = prompts.triage(entry, precedents.similar_to(entry), precedents.examples_for(entry))
        triage = ask(entry.id, step.triager, prompt)
        drops_a_proof = entry.proven and triage.action != "fix_now"
        if step.escalation_agent and (_needs_second_opinion(entry, triage) or drops_a_proof):
            return ask(f"{entry.id}-escalated", step.escalation_agent, prompt), True
        return triage, False

    limit = step.triage_concurrency or ctx.config.get(ReviewSettings).triage_concurrency
    verdicts = ctx.concurrently([partial(decide, entry) for entry in entries], limit)
    for entry, (triage, escalated) in zip(entries, verdicts, strict=True):
        entry.escalated = escalated
        entry.set_triage(triage)
    return [entry for entry in entries if _is_contested(entry, step, ctx)]


def _needs_second_opinion(entry: LedgerEntry, triage: Triage) -> bool:
    severity = entry.finding.severity
    return severity == "blocking" or (severity == "major" and triage.confidence == "low")


def _is_contested(entry: LedgerEntry, step: ReviewCycle, ctx: StepContext) -> bool:
    triage = entry.triage
    if triage is None:
        return True
    target = PurePosixPath(triage.target_artifact or "").name
    if triage.action != "reject" and target != step.document and target in ctx.artifacts.documents:
        return True
    if not _needs_second_opinion(entry, triage):
        return entry.proven and triage.action == "reject" and not entry.escalated
    # Dropping a blocker takes a second opinion that it is no real defect.
    dropped = triage.action != "fix_now" and (triage.verdict == "legitimate" or not entry.escalated)
    return triage.confidence == "low" or dropped
