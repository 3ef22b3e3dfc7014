"""What is sent back to a cycle becomes findings, and the fixer answers each of them."""

import re
from collections.abc import Iterator, Sequence

from gauntlet import Finding, StepContext, one_line
from gauntlet.findings import Ledger, LedgerEntry, LineComment, Location, Notes

_ANSWER_CHARACTERS = 2000
_BULLET = r"(?:\d+\.)?[^\w\n]*"
_SEPARATOR = r"[*`]*[ :.\-\N{EN DASH}\N{EM DASH}]*\**"


def add_feedback(ctx: StepContext, ledger: Ledger) -> Iterator[LedgerEntry]:
    """Add a finding for a failure, or for a rejection's notes and for each of its comments."""
    feedback = ctx.feedback
    if feedback is None or feedback.kind == "response":
        return
    is_rejection = feedback.kind == "rejection"
    notes = Notes.parse(feedback.text) if is_rejection else Notes(feedback.text, [])
    if notes.general or not notes.comments:
        what = "rejected the work" if is_rejection else "failed"
        finding = Finding(
            id=f"{feedback.kind}-{ledger.rounds}",
            severity="blocking",
            location=f"before round {ledger.rounds}",
            claim=f"{feedback.source} {what}: {one_line(notes.general)}",
            evidence="The full text is given by itself.",
        )
        yield ledger.add(finding, [feedback.source])
    for comment in notes.comments:
        yield _add_comment(ctx, ledger, comment, feedback.source)


def _add_comment(ctx: StepContext, ledger: Ledger, comment: LineComment, user: str) -> LedgerEntry:
    earlier = sum(name.startswith("COMMENT-") for name in ledger.entries)
    finding = Finding(
        id=f"COMMENT-{earlier + 1}",
        severity="blocking",
        location=comment.place,
        claim=comment.text,
        evidence=f"A person wrote this on the line: {comment.quote}",
    )
    entry = ledger.add(finding, [user])
    rejections = [each for each in ctx.run.state.decisions if each.kind == "reject"]
    entry.commit, entry.answer, entry.ruled = rejections[-1].revision.treeish, None, False
    # The number of a line that is no longer there would now point at another.
    if comment.place.endswith(")"):
        entry.place = Location(entry.place.path)
    return entry


def set_answers(entries: Sequence[LedgerEntry], reply: str) -> None:
    """Give each entry the last paragraph of the fixer's `reply` that starts with its id.

    A reply that starts no line with an id is the answer to all.
    """
    name = rf"(?:{'|'.join(re.escape(entry.id) for entry in entries)})(?![\w-])"
    head = rf"^{_BULLET}({name}(?:(?:, | and |, and ){name})*){_SEPARATOR}"
    _, *parts = re.split(head, reply, flags=re.MULTILINE | re.IGNORECASE)
    answers = {
        each.upper(): text.strip().partition("\n\n")[0]
        for names, text in zip(parts[::2], parts[1::2], strict=True)
        for each in re.findall(name, names, re.IGNORECASE)
    }
    for entry in entries:
        answer = answers.get(entry.id, "") if answers else reply.strip()
        is_long = len(answer) > _ANSWER_CHARACTERS
        entry.answer = one_line(answer, _ANSWER_CHARACTERS) if is_long else answer or None
