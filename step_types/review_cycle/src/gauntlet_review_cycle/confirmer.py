"""Asking whether a change has fixed findings."""

from collections.abc import Sequence
from functools import partial

from gauntlet import StepContext
from gauntlet.findings import Confirmation, LedgerEntry
from gauntlet_review_cycle.diffs import Diff
from gauntlet_review_cycle.parts import Part
from gauntlet_review_cycle.prompts import Prompts
from gauntlet_review_cycle.replies import Confirm
from gauntlet_review_cycle.reviewers import PARTS_AT_ONCE


def ask_confirmer(
    ctx: StepContext,
    prompts: Prompts,
    key: str,
    profile: str,
    *,
    entries: Sequence[LedgerEntry],
    fix: Diff,
) -> Confirm:
    """Return the verdicts on all parts of the `fix`. A part need not bear on every finding."""
    locations = prompts.work.location_check()

    def ask(part: Part) -> Confirm:
        def validate(reply: Confirm) -> None:
            judged = {verdict.finding_id.upper() for verdict in reply.verdicts}
            missing = [entry.id for entry in entries if entry.id not in judged]
            if missing and part.count == 1:
                raise ValueError(f"there is no verdict on {', '.join(missing)}")
            locations.send_back_once(part.key(key), reply.new_findings)

        prompt = prompts.confirm(profile, entries, part)
        return ctx.agent(
            part.key(key),
            profile,
            prompt,
            access="read",
            returns=Confirm,
            validate=validate,
            instruction_files=prompts.work.rules.clis_load_instructions,
        )

    # If every file is left out, their names may still show that a finding is fixed.
    parts = prompts.work.parts(fix, key) or [Part(fix, [], prompts.work.part_kb)]
    replies = ctx.concurrently([partial(ask, part) for part in parts], PARTS_AT_ONCE)
    verdicts = [verdict for reply in replies for verdict in reply.verdicts]
    return Confirm(
        verdicts=[each for each in verdicts if not prompts.is_from_an_example(each.notes)],
        new_findings=[finding for reply in replies for finding in reply.new_findings],
        summary=" ".join(reply.summary for reply in replies),
    )


def set_verdicts(entries: Sequence[LedgerEntry], confirm: Confirm) -> None:
    # If a finding has two verdicts, the one that keeps it open wins.
    resolved_first = sorted(confirm.verdicts, key=lambda verdict: verdict.verdict != "resolved")
    verdicts = {verdict.finding_id.upper(): verdict for verdict in resolved_first}
    for entry in entries:
        no_verdict = Confirmation(finding_id=entry.id, verdict="unresolved", notes="no verdict")
        entry.set_confirmation(verdicts.get(entry.id, no_verdict))
