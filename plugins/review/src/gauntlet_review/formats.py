"""A review's report, for a terminal, a pull request, a script or a code-scanning service."""

import json
from collections.abc import Iterable, Iterator
from typing import Any

import attrs
import click

from gauntlet import Git, one_line, printable
from gauntlet.findings import LedgerEntry
from gauntlet.formatting import code_block, escape_markdown
from gauntlet.sarif import sarif_log, sarif_result
from gauntlet_review.report import UNRESOLVED, Report

_SARIF_LEVELS = {"blocking": "error", "major": "warning"}
_SARIF_PROPERTIES = (
    *("id", "severity", "status", "proven"),
    *("reproduction", "reproduction_before", "reproduction_after"),
)
_CLOSED = ("fixed", "declined", "waived")
_MOST_CHARACTERS = 2000


@attrs.frozen
class _Part:
    """A sentence about a finding, or a `title` with `code` that is shown line for line."""

    title: str
    text: str = ""
    code: str = ""
    is_command: bool = False


def as_text(report: Report) -> str:
    lines = [click.style(one_line(report.headline, _MOST_CHARACTERS), bold=True)]
    for entry in _shown(report):
        is_serious = entry.status in UNRESOLVED and entry.finding.is_serious
        heading = one_line(_heading(entry), _MOST_CHARACTERS)
        lines += ["", click.style(heading, fg="red") if is_serious else heading]
        for part in _parts(report, entry):
            if part.title:
                lines.append(f"    {part.title}: {one_line(part.text, _MOST_CHARACTERS)}".rstrip())
            code = printable(part.code).splitlines()
            # Indenting a command of several lines would change what it does when it is pasted.
            indent = "" if part.is_command and len(code) > 1 else " " * 6
            lines += (indent + line for line in code)
    lines += ["", *(one_line(line, _MOST_CHARACTERS) for line in _closing_lines(report))]
    if report.experiments:
        lines += ["", printable("\n  ".join(report.experiments))]
    return "\n".join([*lines, "", one_line(report.footer, _MOST_CHARACTERS)])


def as_markdown(report: Report) -> str:
    blocks = [f"## {escape_markdown(report.headline)}"]
    for entry in _shown(report):
        blocks.append(f"### {escape_markdown(_heading(entry))}")
        blocks += _as_blocks(_parts(report, entry))
    blocks += closing_markdown(report)
    blocks += experiments_markdown(report)
    return "\n\n".join([*blocks, escape_markdown(report.footer)])


def evidence_markdown(report: Report, entry: LedgerEntry) -> str:
    """What there is to say of a finding, for a place where its code is on show already."""
    return "\n\n".join(_as_blocks(part for part in _parts(report, entry) if part.title))


def closing_markdown(report: Report) -> list[str]:
    closing = [f"- {escape_markdown(line)}" for line in _closing_lines(report)]
    return ["### The review", "\n".join(closing)] if closing else []


def experiments_markdown(report: Report) -> Iterator[str]:
    if experiments := report.experiments:
        yield f"### {escape_markdown(experiments[0])}"
        if experiments[1:]:
            yield code_block("\n".join(experiments[1:]))


def _as_blocks(parts: Iterable[_Part]) -> Iterator[str]:
    for part in parts:
        if part.title:
            yield f"{escape_markdown(part.title)}: {escape_markdown(part.text)}".strip()
        if part.code:
            yield code_block(part.code, "sh" if part.is_command else "")


def as_json(report: Report) -> str:
    run = report.run
    data = {
        "schema_version": 1,
        "slug": run.slug,
        "run_id": run.id,
        "state": run.situation,
        "message": run.state.stop and run.state.stop.message,
        "base": report.target.base,
        "head": report.target.head,
        "findings": list(map(report.as_data, report.entries)),
        "summary": report.summary,
        "open_questions": report.questions,
        "files": report.files,
        "left_out": report.left_out,
        "new_and_unread": report.new_and_unread,
        "only_new": report.only_new,
        "experiments": report.experiments,
        "reused": report.reused,
        "cost_usd": run.state.totals.cost_usd,
        "scripted_agents": sorted(run.state.scripted),
        "partly_judged_agents": run.partly_judged(),
        "fallbacks": report.fallbacks,
    }
    return json.dumps(data, indent=2)


def as_sarif(report: Report) -> str:
    target = report.target
    options = ("-r", "-z", "--name-only", "--diff-filter=d")
    changed = Git(report.run.root)("diff-tree", *options, target.base, target.head).split("\0")
    remaining = [entry for entry in report.entries if entry.status not in _CLOSED]
    return sarif_log(
        [_sarif_result(report, entry, fallback=changed[0]) for entry in remaining],
        successful=report.run.status == "done",
        scriptedAgents=sorted(report.run.state.scripted),
        summary=report.summary,
        openQuestions=report.questions,
        checked=report.scope,
    )


FORMATS = {"text": as_text, "markdown": as_markdown, "json": as_json, "sarif": as_sarif}


def _was_closed_earlier(entry: LedgerEntry) -> bool:
    return entry.round == 0 and entry.status in ("declined", "waived", "noted")


def _shown(report: Report) -> list[LedgerEntry]:
    return [entry for entry in report.entries if not _was_closed_earlier(entry)]


def _status(entry: LedgerEntry) -> str:
    return "dismissed" if entry.dismissal else entry.status


def _heading(entry: LedgerEntry) -> str:
    finding = entry.finding
    marks: list[str] = [finding.severity]
    if entry.proven:
        marks.append("proven")
    if entry.round == 0:
        marks.append("from an earlier review")
    place = finding.location + (f", but {entry.misplaced}" if entry.misplaced else "")
    return f"{entry.id} {_status(entry)} ({', '.join(marks)}) at {place}: {finding.claim}"


def _parts(report: Report, entry: LedgerEntry) -> Iterator[_Part]:
    finding = entry.finding
    if entry.dismissal:
        yield _Part("Dismissed", entry.dismissal)
    elif entry.status in ("declined", "deferred") and entry.triage:
        yield _Part(entry.status.capitalize(), entry.triage.reasoning)
    if entry.status not in _CLOSED:
        yield _Part("", code=_numbered_code(report, entry))
        texts = {"Evidence": finding.evidence, "Suggested fix": finding.suggested_fix}
        yield from (_Part(title, text) for title, text in texts.items() if text)
    yield from _reproduction(entry)


def _reproduction(entry: LedgerEntry) -> Iterator[_Part]:
    if run := entry.shown_run:
        when = " before the fix" if run is entry.before and entry.status == "fixed" else ""
        title = f"Reproduction{when} ({run.describe()})"
        yield _Part(title, code=entry.finding.reproduction or "", is_command=True)
        output = "\n".join(run.excerpt())
        yield _Part("Its output", "" if output else "none", code=output)


def _numbered_code(report: Report, entry: LedgerEntry) -> str:
    excerpt = report.excerpt(entry)
    if excerpt is None or entry.place.lines is None:
        return ""
    first, last = entry.place.lines
    width = len(str(excerpt.start + len(excerpt.lines) - 1))
    return "\n".join(
        f"{'>' if first <= number <= last else ' '} {number:{width}} | {line}".rstrip()
        for number, line in enumerate(excerpt.lines, excerpt.start)
    )


def _closing_lines(report: Report) -> Iterator[str]:
    if report.summary:
        yield f"The reviewer's summary: {report.summary}"
    yield from (f"Open question: {question}" for question in report.questions)
    if closed := [f"{e.id} ({_status(e)})" for e in report.entries if _was_closed_earlier(e)]:
        yield f"Closed earlier: {', '.join(closed)}."
    yield from report.scope


def _sarif_result(report: Report, entry: LedgerEntry, *, fallback: str) -> dict[str, Any]:
    """GitHub refuses a result with no file, so one that has none is put on the `fallback`."""
    data, finding = report.as_data(entry), entry.finding
    lines = [f"{finding.claim} {finding.evidence}".strip()]
    if entry.misplaced:
        lines.append(f"The reviewer cited {finding.location}, but {entry.misplaced}.")
    lines += (f"{part.title}: {part.text}\n{part.code}".strip() for part in _reproduction(entry))
    level = _SARIF_LEVELS.get(finding.severity, "note")
    place = (data["path"] or fallback, data["line"], data["end_line"])
    result = sarif_result(finding.category, level, "\n".join(lines), *place)
    if excerpt := report.excerpt(entry):
        end = excerpt.start + len(excerpt.lines) - 1
        region = {"startLine": excerpt.start, "endLine": max(end, data["end_line"])}
        context = region | {"snippet": {"text": "\n".join(excerpt.lines)}}
        result["locations"][0]["physicalLocation"]["contextRegion"] = context
    return result | {"properties": {key: data[key] for key in _SARIF_PROPERTIES}}
