"""A review's result, apart from how it is shown."""

from functools import cached_property
from typing import Any

import attrs

from gauntlet import Git, Project, Run, unstructure
from gauntlet.findings import (
    Ledger,
    LedgerEntry,
    LineTracker,
    fallback_notices,
    read_ledgers,
    severity_rank,
)
from gauntlet.formatting import agents_notice, format_run_usage, plural
from gauntlet_review.pipeline import EXPERIMENTS
from gauntlet_review.request import Request
from gauntlet_review.target import Target

SEVERITIES = ("blocking", "major", "minor", "nit")
UNRESOLVED = ("open", "deferred")

_LINES_AROUND, _MOST_LINES, _MOST_COLUMNS = 2, 14, 200
_MOST_NAMED_FILES = 8


@attrs.frozen
class Excerpt:
    """Some `lines` of a file. The first has the number `start`."""

    start: int
    lines: list[str]


@attrs.frozen(slots=False)
class Report:
    """If it is `reused`, the run is an earlier one, and no model was called for it now."""

    project: Project
    run: Run
    target: Target
    reused: bool = False

    @cached_property
    def ledgers(self) -> list[Ledger]:
        return list(read_ledgers(self.run).values())

    @cached_property
    def entries(self) -> list[LedgerEntry]:
        """The most severe first. Those that remain are at the lines that the person has now."""
        tracker = LineTracker(Git(self.run.root), self.commit)
        entries = [
            entry if entry.status == "fixed" else tracker.follow(entry)
            for ledger in self.ledgers
            for entry in ledger.entries.values()
        ]
        return sorted(entries, key=lambda entry: severity_rank(entry.finding.severity))

    @property
    def commit(self) -> str:
        return self.run.state.last_commit if self.run.status == "done" else self.target.head

    def passes(self, fail_on: str) -> bool:
        failing = SEVERITIES[: SEVERITIES.index(fail_on) + 1] if fail_on in SEVERITIES else ()
        unresolved = (each.finding.severity for each in self.entries if each.status in UNRESOLVED)
        return self.run.status == "done" and not any(each in failing for each in unresolved)

    @property
    def headline(self) -> str:
        if stop := self.run.state.stop:
            return f"The review of {self.target.name} has not finished: {stop.message}"
        return f"Review of {self.target.name}: {'; '.join(each.summary() for each in self.ledgers)}"

    @property
    def summary(self) -> str:
        """What the reviewers said of the work as a whole."""
        return " ".join(filter(None, (ledger.reviewers_say for ledger in self.ledgers)))

    @property
    def questions(self) -> list[str]:
        return [question for ledger in self.ledgers for question in ledger.questions]

    @property
    def files(self) -> list[str]:
        return sorted({path for ledger in self.ledgers for path in ledger.files})

    @property
    def left_out(self) -> dict[str, str]:
        return {path: why for ledger in self.ledgers for path, why in ledger.left_out.items()}

    @property
    def new_and_unread(self) -> list[str]:
        return [path for ledger in self.ledgers for path in ledger.new_and_unread]

    @cached_property
    def only_new(self) -> bool:
        request = Request.of(self.run)
        return request is not None and request.only_new

    @property
    def fallbacks(self) -> list[str]:
        return fallback_notices(self.run)

    @property
    def scope(self) -> list[str]:
        """Sentences on what was checked, and what was not."""
        since = "the last review" if self.only_new else self.target.base[:10]
        reviewers = sorted({name for ledger in self.ledgers for name in ledger.seats.values()})
        sentences = []
        if reviewers:
            files = f"{plural(len(self.files), 'file')} changed since {since}"
            # Version 0.1.0 did not store the files.
            what = f": {files}: {_some(self.files)}" if self.files else ""
            sentences.append(f"Checked by {' and '.join(reviewers)}{what}.")
        elif self.only_new and self.ledgers:
            sentences.append("Nothing is new since the last review.")
        sentences += self.fallbacks
        if self.target.paths:
            sentences.append(f"Only changes in {_some(self.target.paths)} were reviewed.")
        if left_out := [f"{path} ({why})" for path, why in self.left_out.items()]:
            sentences.append(f"Left out: {_some(left_out)}.")
        if unread := self.new_and_unread:
            sentences.append(
                f"NOT REVIEWED: the change adds {plural(len(unread), 'file')} where reviewers do "
                f"not look. Check this yourself: {_some(unread)}."
            )
        return sentences

    @property
    def experiments(self) -> list[str]:
        """What the last experiments found, if there were any."""
        steps = (step for step in self.run.state.steps if step.planned.type == EXPERIMENTS)
        done = [step for step in steps if step.status == "done"]
        return [f"Experiments: {done[-1].note}", *done[-1].details] if done else []

    @property
    def footer(self) -> str:
        spend = f"Spend: {format_run_usage(self.run)}."
        if self.reused:
            spend = (
                "This is the last review's result, so no model was called. --full starts afresh."
            )
        return " ".join(filter(None, (agents_notice(self.run), spend)))

    def excerpt(self, entry: LedgerEntry) -> Excerpt | None:
        """The code around a finding, without secrets."""
        if entry.misplaced or not entry.place.lines or not entry.commit:
            return None
        blob = f"{entry.commit}:{entry.place.path}"
        if blob not in self._files:
            text = Git(self.run.root).query("cat-file", "blob", blob) or ""
            self._files[blob] = text.split("\n")
        first, last = entry.place.lines
        start = max(1, first - _LINES_AROUND)
        lines = self._files[blob][start - 1 : last + _LINES_AROUND][:_MOST_LINES]
        safe = [self.project.redacted(line).rstrip()[:_MOST_COLUMNS] for line in lines]
        return Excerpt(start, safe) if any(safe) else None

    def as_data(self, entry: LedgerEntry) -> dict[str, Any]:
        place, triage = entry.place, entry.triage
        located = not entry.misplaced
        first, last = place.lines if located and place.lines else (None, None)
        return {
            **unstructure(entry.finding),
            "status": entry.status,
            "path": place.path if located else None,
            "line": first,
            "end_line": last,
            "code": unstructure(self.excerpt(entry)),
            "misplaced": entry.misplaced,
            "proven": entry.proven,
            "reproduction_before": unstructure(entry.before),
            "reproduction_after": unstructure(entry.after),
            "sources": entry.sources,
            "earlier": entry.round == 0,
            "verdict": triage and triage.verdict,
            "reasoning": triage and triage.reasoning,
            "dismissal": entry.dismissal,
        }

    @cached_property
    def _files(self) -> dict[str, list[str]]:
        return {}


def _some(names: list[str]) -> str:
    more = f" and {len(names) - _MOST_NAMED_FILES} more" if names[_MOST_NAMED_FILES:] else ""
    return ", ".join(names[:_MOST_NAMED_FILES]) + more
