"""A reviewer's figures and findings, as text and as JSON."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import attrs

from gauntlet.formatting import format_table, plural
from gauntlet_evals.reports import formatting as fmt
from gauntlet_evals.results.summary import Cost, Summary
from gauntlet_evals.reviews.figures import Estimate, Figures, figures
from gauntlet_evals.reviews.records import ReviewScore

_SHOWN_FINDINGS = 20


def reviewers_data(summaries: Sequence[Summary]) -> list[dict[str, Any]]:
    return list(map(attrs.asdict, figures(summaries)))


def reviewers_text(summaries: Sequence[Summary]) -> Iterator[str]:
    reviewers = figures(summaries)
    for rows in tables(reviewers):
        yield from format_table(rows)
    yield from (f"\n{sentence}" for sentence in losses_in_triage(reviewers))


def tables(reviewers: Sequence[Figures]) -> list[list[list[str]]]:
    """A table for the cases with a bug, and one for the controls."""
    bugs = [
        [
            each.preset,
            str(each.bugs),
            _estimate(each.recall, fmt.percent),
            _estimate(each.recall_after_triage, fmt.percent),
            _cost(each),
        ]
        for each in reviewers
        if each.bugs
    ]
    controls = [
        [
            each.preset,
            str(each.controls),
            _estimate(each.findings_per_control, "{:.1f}".format),
            _estimate(each.findings_per_control_after_triage, "{:.1f}".format),
        ]
        for each in reviewers
        if each.controls
    ]
    return [
        [["Reviewer", "Bugs", "Recall", "After triage", "Cost/bug"], *bugs],
        [["Reviewer", "Controls", "Findings", "After triage"], *controls],
    ]


def losses_in_triage(reviewers: Sequence[Figures]) -> Iterator[str]:
    for each in reviewers:
        if lost := each.hits_lost_in_triage:
            found = plural(each.hits_by_reproduction + each.hits_by_judge, "review")
            yield f"{each.preset} found the bug in {found}, and triage threw it away in {lost}."


def findings_text(score: ReviewScore) -> Iterator[str]:
    findings = score.hits_first
    for each in findings[:_SHOWN_FINDINGS]:
        marks = [each.severity, each.location, "kept" if each.kept else "thrown away by triage"]
        yield f"\n{each.id}{' is the bug' if each.hit else ''} ({', '.join(marks)}): {each.claim}"
        yield from (f"  {reason}" for reason in each.reasons)
        if each.triage and not each.kept:
            yield f"  Triage, {each.triage}"
    if len(findings) > _SHOWN_FINDINGS:
        yield f"\nSee --json for all {len(findings)} findings."


def _cost(reviewer: Figures) -> str:
    cost = reviewer.cost_per_bug_usd
    if cost.value is None:
        return "unknown" if reviewer.cost_is_partial and reviewer.recall.value else fmt.NO_VALUE
    shown = _estimate(cost, lambda usd: fmt.dollars(Cost(usd, False, 1)))
    return f"{shown}, in part" if reviewer.cost_is_partial else shown


def _estimate(estimate: Estimate, show: Callable[[float], str]) -> str:
    if estimate.value is None or estimate.interval is None:
        return fmt.NO_VALUE
    low, high = estimate.interval
    interval = f"{show(low)} or more" if high is None else f"{show(low)} to {show(high)}"
    return f"{show(estimate.value)} ({interval})"
