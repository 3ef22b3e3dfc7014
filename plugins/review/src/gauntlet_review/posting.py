"""A review's report as comments on its pull request, which has none of the local fixes."""

from collections import Counter
from collections.abc import Iterator

import attrs

from gauntlet import Git, one_line
from gauntlet.discussions import FetchedPullRequest, Remark, post_report
from gauntlet.findings import LedgerEntry, LineTracker, severity_rank
from gauntlet.formatting import agents_notice, escape_markdown, plural
from gauntlet_review.formats import closing_markdown, evidence_markdown, experiments_markdown
from gauntlet_review.report import UNRESOLVED, Report

_UNPUSHED = "A fix has been made locally, and is not in the pull request yet."


def post(report: Report, fetched: FetchedPullRequest) -> str:
    """Return a line on what was posted."""
    is_pushed = fetched.has_files_of(report.run.state.last_commit)
    entries = sorted(
        _entries(report, fetched.pull.head, is_pushed=is_pushed),
        key=lambda entry: severity_rank(entry.finding.severity),
    )
    remarks = [_remark(report, entry) for entry in entries]
    notes = [*_closed(remarks), *closing_markdown(report)]
    if is_pushed:
        notes += experiments_markdown(report)
    return post_report(
        report.project,
        fetched,
        name="review",
        headline=_headline(report, entries),
        remarks=remarks,
        notes="\n\n".join(notes),
        label=escape_markdown(agents_notice(report.run) or ""),
        complete=report.run.status == "done" and not report.target.paths,
    )


def _entries(report: Report, head: str, *, is_pushed: bool) -> Iterator[LedgerEntry]:
    """The findings as they stand at the pull request's `head`."""
    git = Git(report.run.root)
    tracker = LineTracker(git, head)
    for ledger in report.ledgers:
        for entry in ledger.entries.values():
            if is_pushed:
                yield tracker.follow(entry)
            elif entry.commit and not git.query("diff-tree", "--name-only", entry.commit, head):
                # Any other is about a fix, or about how the tests did with one.
                status = "open" if entry.status == "fixed" and entry.fixed_in else entry.status
                yield attrs.evolve(entry, status=status, after=None)


def _remark(report: Report, entry: LedgerEntry) -> Remark:
    finding, place = entry.finding, entry.place
    marks = [finding.severity, *(["proven"] if entry.proven else [])]
    if entry.status == "deferred":
        marks.append("deferred")
    body = [evidence_markdown(report, entry)]
    if entry.misplaced:
        body.insert(0, escape_markdown(f"It cites {finding.location}, but {entry.misplaced}."))
    if entry.status == "open" and entry.verdict == "resolved":
        body.append(_UNPUSHED)
    first, last = place.lines if place.lines and not entry.misplaced else (1, 0)
    return Remark(
        key=" ".join(finding.claim.lower().split()),
        title=f"**{escape_markdown(entry.id)}, {', '.join(marks)}:** "
        + escape_markdown(finding.claim),
        body="\n\n".join(filter(None, body)),
        path=None if entry.misplaced else place.path,
        lines=range(first, last + 1),
        closed=_why_closed(entry),
    )


def _why_closed(entry: LedgerEntry) -> str | None:
    if entry.status in UNRESOLVED:
        return None
    if entry.dismissal:
        return f"Dismissed: {escape_markdown(entry.dismissal)}"
    if entry.status == "declined" and entry.triage:
        return f"Declined: {escape_markdown(entry.triage.reasoning)}"
    return entry.status.capitalize()


def _closed(remarks: list[Remark]) -> list[str]:
    lines = "\n".join(f"- {each.title} {each.closed}" for each in remarks if each.closed)
    return (
        [f"<details><summary>Closed findings</summary>\n\n{lines}\n\n</details>"] if lines else []
    )


def _headline(report: Report, entries: list[LedgerEntry]) -> str:
    counts = Counter(each.finding.severity for each in entries if each.status in UNRESOLVED)
    severities = ", ".join(f"{number} {severity}" for severity, number in counts.items())
    found = f"{plural(counts.total(), 'open finding')} ({severities})" if counts else ""
    if stop := report.run.state.stop:
        so_far = f", with {found} so far" if found else ""
        return f"Gauntlet's review has not finished{so_far}: {one_line(stop.message, 200)}"
    return f"Gauntlet's review: {found or 'no open findings'}"
