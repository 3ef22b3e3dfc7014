"""What a cycle writes: the reports of each round, and the commit message of a fix."""

import json
from collections.abc import Sequence

from gauntlet import StepContext, one_line, unstructure
from gauntlet.findings import Ledger, LedgerEntry, read_ledger, write_ledger
from gauntlet.forges import inert
from gauntlet_review_cycle.replies import Confirm

REPORTS = ("findings.json", "triage.json", "confirm.json")


def load_ledger(ctx: StepContext, starts_from: str | None) -> Ledger:
    """Return the ledger as it was when the step started, so that a restart closes no finding."""

    def read() -> Ledger:
        earlier = read_ledger(ctx.run.root / starts_from) if starts_from else None
        return read_ledger(ctx.folder) or earlier or Ledger()

    return ctx.once("ledger", read, Ledger)


def dismissals(ctx: StepContext) -> dict[str, str]:
    """Return the notes of each finding that a person has dismissed, by its id."""
    entries = (read_ledger(ctx.folder) or Ledger()).entries.values()
    return {entry.id: entry.dismissal for entry in entries if entry.dismissal}


def save_reports(ctx: StepContext, ledger: Ledger, confirm: Confirm | None = None) -> None:
    """Write all three reports together, so that none is left over from an earlier round."""
    entries = [entry for entry in ledger.entries.values() if entry.round == ledger.rounds]
    verdicts = [
        unstructure(entry.triage) | {"escalated": entry.escalated}
        for entry in entries
        if entry.triage
    ]
    reports = (
        {
            "findings": [unstructure(e.finding) | {"sources": e.sources} for e in entries],
            "open_questions": [
                {"id": f"Q{number}", "question": question}
                for number, question in enumerate(ledger.questions, 1)
            ],
            "summary": ledger.reviewers_say,
        },
        {"verdicts": verdicts},
        unstructure(confirm or Confirm(verdicts=[]))
        | {"surfaced_for_gate": [entry.finding for entry in ledger.open]},
    )
    for name, report in zip(REPORTS, reports, strict=True):
        for folder in ("", f"r{ledger.rounds}/"):
            ctx.artifacts.write(folder + name, as_json(report))
    write_ledger(ctx.folder, ledger)


def fix_message(label: str, ledger: Ledger, accepted: Sequence[LedgerEntry]) -> str:
    not_fixed = [
        entry
        for entry in ledger.entries.values()
        if entry.round == ledger.rounds and entry.status in ("declined", "deferred")
    ]
    deferred = sum(entry.status == "deferred" for entry in not_fixed)
    counts = f"{len(accepted)} fixed, {len(not_fixed) - deferred} declined"
    if deferred:
        counts += f", {deferred} deferred"
    lines = [f"{label}.{ledger.rounds}: Address review — {counts}", ""]
    for entry in (*accepted, *not_fixed):
        triage = entry.triage
        outcome = f"{triage.verdict}/{triage.action}" if triage else "not triaged"
        lines.append(f"- {entry.id} [{outcome}] {_quoted(entry.finding.claim)}")
        if triage:
            lines.append(f"  Reason: {_quoted(triage.reasoning)}")
        if entry.proven:
            lines.append(f"  Proven by: {one_line(entry.finding.reproduction or '')}")
    return "\n".join(lines)


def _quoted(text: str) -> str:
    """A forge acts on mentions and closing words in a commit message, even between backticks."""
    # The dot keeps a part from being read as a block of code.
    return "`".join(inert(f".{part}")[1:] for part in one_line(text).split("`"))


def as_json(value: object) -> str:
    return json.dumps(unstructure(value), indent=2, ensure_ascii=False) + "\n"
