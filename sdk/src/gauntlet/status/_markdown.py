"""A run's report in Markdown."""

from collections import Counter
from collections.abc import Iterator
from itertools import islice

from gauntlet import Run, events
from gauntlet.audit import read_audit
from gauntlet.formatting import (
    agents_notice,
    escape_markdown,
    format_duration,
    format_run_usage,
    step_name,
)

_DETAIL_LINES = 3
_MAX_DENIALS = 50
_DECISION_VERBS = {
    "reject": "rejected",
    "respond": "responded",
    "accept_artifacts": "accepted the work as it stood",
}


def run_markdown(run: Run) -> str:
    """Return the current text of a run's `RUN.md`: its steps and, once it stops, its history."""
    return "\n".join(_report(run)) + "\n"


def _report(run: Run) -> Iterator[str]:
    state, start = run.state, run.state.start
    yield f"# {escape_markdown(run.slug)}: {run.status}\n"
    yield (
        f"Run `{run.id}` of the pipeline {escape_markdown(start.pipeline)}, on `{start.branch}` "
        f"from `{start.base_branch}`. Spent: {format_run_usage(run)}.\n"
    )
    if notice := agents_notice(run):
        yield f"**{escape_markdown(notice)}**\n"
    yield "| Step | Status | Time | Outcome |\n|---|---|---|---|"
    for step in state.steps:
        name = escape_markdown(step_name(step))
        linked = f"[{name}](steps/{step.key})" if step.attempts else name
        took = format_duration(step.duration_s) if step.duration_s else ""
        yield f"| {linked} | {step.status} | {took} | {escape_markdown(step.note)} |"
    if state.warnings:
        yield "\n## Notes\n"
        yield from (f"- {escape_markdown(warning)}" for warning in dict.fromkeys(state.warnings))
    # The history needs the whole journal, which is too slow to read while the run is driven.
    if state.driver is None:
        yield from _history(run)


def _history(run: Run) -> Iterator[str]:
    yield "\n## What happened\n\nTimes are UTC.\n"
    for event in run.history():
        line, details = _decision(run, event) or _outcome(run, event) or ("", [])
        if line:
            yield f"- {event.at:%Y-%m-%d %H:%M} {line}"
            yield from (f"  - {escape_markdown(detail)}" for detail in details if detail.strip())
    denials = Counter(
        f"{row.step_id or 'the operator'}: {row.summary[:200]} ({row.rationale})"
        for row in read_audit(run.folder)
        # In an interactive session, a call that the judge cannot decide goes to the user.
        if row.decision == "deny" and (row.step_id or row.source != "fail-closed")
    )
    if denials:
        yield "\n## What the judge denied\n"
        yield from (f"- {escape_markdown(denial)}" for denial in islice(denials, _MAX_DENIALS))
        yield "\nEvery call is in [the audit log](judge-audit.jsonl)."


def decisions_markdown(run: Run) -> str:
    """Return a Markdown section on people's decisions, retries and rollbacks, or "" if none."""
    decisions = filter(None, (_decision(run, event) for event in run.history()))
    lines = [f"- {line}" for line, _ in decisions]
    return "\n".join(["\n## Decisions\n", *lines]) if lines else ""


def _decision(run: Run, event: events.Event) -> tuple[str, list[str]] | None:
    match event:
        # An approval is the outcome of its gate.
        case events.Decided(kind="reject" | "respond" | "accept_artifacts"):
            asked = f" on “{escape_markdown(event.asked)}”" if event.question else ""
            words = f": {escape_markdown(event.text)}" if event.text else ""
            who = f"{escape_markdown(event.user)} {_DECISION_VERBS[event.kind]}"
            return f"{_name(run, event.step)}: {who}{asked}{words}", []
        # Each child run takes a message for itself.
        case events.Told() if event == run.state.told.get(event.id):
            who = f"{escape_markdown(event.user)} told the agents"
            return f"{_name(run, event.step)}: {who}: {escape_markdown(event.text)}", []
        case events.Routed():
            failed, target = _name(run, event.step), _name(run, event.redo[0])
            line = f"{failed} failed and went back to {target}: {escape_markdown(event.message)}"
            return line, event.details[-_DETAIL_LINES:]
        case events.RolledBack():
            return (
                f"Rolled back to {escape_markdown(event.phase)}; the rest is in `{event.snapshot}`",
                [],
            )
        case events.Rewound():
            return f"{_name(run, event.step)} began afresh; its work is in `{event.snapshot}`", []
        case events.DocumentSynced(source="hand_edit"):
            return f"{escape_markdown(event.name)} was edited by hand", []
        case events.Amended():
            return (
                f"{escape_markdown(event.name)} had been approved, so it went through review again",
                [],
            )
    return None


def _outcome(run: Run, event: events.Event) -> tuple[str, list[str]] | None:
    match event:
        case events.StepFinished(status="done"):
            return f"{_name(run, event.step)}: {escape_markdown(event.note)}", event.details
        case events.Committed():
            return f"Committed `{event.sha[:10]}`: {escape_markdown(event.subject)}", []
        case events.Stopped():
            # A gate's details repeat the outcomes above it.
            details = event.details if event.question else event.details[-_DETAIL_LINES:]
            where = _name(run, event.step) if event.step else "The run"
            line = f"{where} {event.status}: {escape_markdown(event.message)}"
            return line, [] if event.reason == "gate" else details
        case events.RunEnded():
            return f"The run ended: {event.outcome}", []
    return None


def _name(run: Run, key: str) -> str:
    return f"**{escape_markdown(step_name(run.state.step(key)))}**"
