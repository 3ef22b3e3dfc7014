"""A review's result, for a terminal, a pull request, a script or a code-scanning service."""

import json
from collections.abc import Callable, Iterator
from typing import Any

import attrs

from gauntlet import Run, StepState, one_line, printable, unstructure
from gauntlet.findings import LedgerEntry, read_ledgers
from gauntlet.formatting import escape_markdown, format_run_usage, scripted_notice
from gauntlet.sarif import sarif_log, sarif_result
from gauntlet_review.pipeline import CYCLE_TYPES, EXPERIMENTS
from gauntlet_review.target import Target

Json = dict[str, Any]

SEVERITIES = ("blocking", "major", "minor", "nit")

_SARIF_LEVELS = {"blocking": "error", "major": "warning"}
_SARIF_PROPERTIES = (
    "id",
    "severity",
    "status",
    "proven",
    "reproduction_before",
    "reproduction_after",
)
_CLOSED = ("fixed", "declined")


@attrs.frozen
class Report:
    run: Run
    target: Target

    @property
    def findings(self) -> list[Json]:
        return list(map(_finding, self._entries))

    @property
    def _entries(self) -> list[LedgerEntry]:
        """The most severe first. Until triage has seen one, it is open."""
        ledgers = read_ledgers(self.run).values()
        entries = [entry for ledger in ledgers for entry in ledger.entries.values()]
        return sorted(entries, key=lambda entry: SEVERITIES.index(entry.finding.severity))

    def passes(self, fail_on: str) -> bool:
        failing = SEVERITIES[: SEVERITIES.index(fail_on) + 1] if fail_on in SEVERITIES else ()
        still_open = (each for each in self.findings if each["status"] in ("open", "deferred"))
        return self.run.status == "done" and not any(f["severity"] in failing for f in still_open)

    @property
    def _cycles(self) -> list[StepState]:
        return [step for step in self.run.state.steps if step.planned.type in CYCLE_TYPES]

    @property
    def _experiments(self) -> list[str]:
        """What the last experiments found, if there were any."""
        steps = (step for step in self.run.state.steps if step.planned.type == EXPERIMENTS)
        done = [step for step in steps if step.status == "done"]
        return [f"Experiments: {done[-1].note}", *done[-1].details] if done else []

    @property
    def _headline(self) -> str:
        stop = self.run.state.stop
        if stop:
            return f"The review of {self.target.name} has not finished: {stop.message}"
        return f"Review of {self.target.name}: {'; '.join(step.note for step in self._cycles)}"

    @property
    def _footer(self) -> str:
        return " ".join(
            filter(None, (scripted_notice(self.run), f"Spend: {format_run_usage(self.run)}."))
        )

    def text(self) -> str:
        return "\n".join(self._lines(lambda text: one_line(text, 1000), "", "    "))

    def markdown(self) -> str:
        return "## " + "\n".join(self._lines(escape_markdown, "- ", "  - "))

    def json(self) -> str:
        stop = self.run.state.stop
        report = {
            "schema_version": 1,
            "slug": self.run.slug,
            "run_id": self.run.id,
            "state": self.run.situation,
            "message": stop and stop.message,
            "base": self.target.base,
            "head": self.target.head,
            "findings": self.findings,
            "experiments": self._experiments,
            "cost_usd": self.run.state.totals.cost_usd,
            "scripted_agents": sorted(self.run.state.scripted),
        }
        return json.dumps(report, indent=2)

    def sarif(self) -> str:
        remaining = [entry for entry in self._entries if entry.status not in _CLOSED]
        return sarif_log(
            list(map(_sarif_result, remaining)),
            successful=self.run.status == "done",
            scriptedAgents=sorted(self.run.state.scripted),
        )

    def _lines(self, escape: Callable[[str], str], item: str, detail: str) -> Iterator[str]:
        yield escape(self._headline) + "\n"
        for entry in self._entries:
            finding = _finding(entry)
            marks = [finding["severity"], *(["proven"] if finding["proven"] else [])]
            misplaced = f", but {finding['misplaced']}" if finding["misplaced"] else ""
            opening = f"{finding['id']} {finding['status']} ({', '.join(marks)})"
            yield item + escape(
                f"{opening} at {finding['location']}{misplaced}: {finding['claim']}"
            )
            for title, text in _finding_details(finding).items():
                yield f"{detail}{title}: {escape(text)}"
            yield from (detail + escape(line) for line in _reproduction_lines(entry))
        for step in self._cycles:
            yield from (
                item + escape(line) for line in step.details if line.startswith("Open question")
            )
        if experiments := self._experiments:
            yield f"\n{escape(experiments[0])}\n"
            # No text can end a block that is made by indenting.
            yield from (
                f"    {line}" for line in printable("\n".join(experiments[1:])).splitlines()
            )
        yield f"\n{escape(self._footer)}"


def _finding(entry: LedgerEntry) -> Json:
    place, triage = entry.place, entry.triage
    located = not entry.misplaced
    first, last = place.lines if located and place.lines else (None, None)
    return {
        **unstructure(entry.finding),
        "status": entry.status,
        "path": place.path if located else None,
        "line": first,
        "end_line": last,
        "misplaced": entry.misplaced,
        "proven": entry.proven,
        "reproduction_before": unstructure(entry.before),
        "reproduction_after": unstructure(entry.after),
        "sources": entry.sources,
        "verdict": triage and triage.verdict,
        "reasoning": triage and triage.reasoning,
    }


def _finding_details(finding: Json) -> dict[str, str]:
    if finding["status"] == "fixed":
        return {}
    if finding["status"] == "declined":
        return {"Declined": finding["reasoning"]}
    fields = {
        "Evidence": finding["evidence"],
        "Suggested fix": finding["suggested_fix"],
    }
    return {title: text for title, text in fields.items() if text}


def _reproduction_lines(entry: LedgerEntry) -> list[str]:
    return [line.strip() for line in entry.details()[1:]]


def _sarif_result(entry: LedgerEntry) -> Json:
    finding = _finding(entry)
    claim = f"{finding['claim']} {finding['evidence']}".strip()
    result = sarif_result(
        finding["category"],
        _SARIF_LEVELS.get(finding["severity"], "note"),
        "\n".join([claim, *_reproduction_lines(entry)]),
        finding["path"],
        finding["line"],
        finding["end_line"],
    )
    return result | {"properties": {key: finding[key] for key in _SARIF_PROPERTIES}}
