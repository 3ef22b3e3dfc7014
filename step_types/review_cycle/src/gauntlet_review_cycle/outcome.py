"""What a finished cycle tells a person, and a gate."""

from collections.abc import Iterator

from gauntlet import Done, Evidence, one_line
from gauntlet.findings import Ledger
from gauntlet_review_cycle.mutations import MUTATION_SOURCE
from gauntlet_review_cycle.reviewers import VERIFIER


def outcome(ledger: Ledger, *, is_verified: bool) -> Done:
    details = ledger.details()
    if ledger.left_out:
        listed = ", ".join(f"{path} ({reason})" for path, reason in ledger.left_out.items())
        details.append(one_line(f"Left out of the review: {listed}"))
    if ledger.new_and_unread:
        details.append(
            one_line(f"New, and read by no reviewer: {', '.join(ledger.new_and_unread)}")
        )
    doubts = list(_doubts(ledger, is_verified=is_verified))
    return Done(ledger.summary(), details, Evidence("review", doubts))


def _doubts(ledger: Ledger, *, is_verified: bool) -> Iterator[str]:
    """Yield the reasons why a gate should not pass this review automatically."""
    if not is_verified:
        yield "no verifier has exercised the work"
    if ledger.left_out and not ledger.files:
        yield "every changed file was left out of the review"
    if ledger.rounds > 1:
        yield f"it took {ledger.rounds} rounds"
    if ledger.questions:
        yield "there are open questions"
    for entry in ledger.entries.values():
        if VERIFIER in entry.sources:
            yield f"the verifier raised {entry.id}"
        elif MUTATION_SOURCE in entry.sources:
            yield "a reviewer changed files"
        elif entry.ruled:
            yield f"{entry.id} needed a person's decision"
        elif entry.is_unresolved:
            yield f"{entry.id} is {entry.status}"
        elif entry.after and entry.after.environment_broken:
            yield f"the reproduction of {entry.id} could not run after its fix"
