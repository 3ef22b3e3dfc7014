"""How a run came to its result, in order, for somebody who was not there."""

from collections import Counter
from collections.abc import Iterator
from itertools import islice

from gauntlet import Run, events
from gauntlet_runs.audit import call_in, decisions_in
from gauntlet_runs.wording import inert, step_name

_LAST_LINES = 3
_MOST_DENIALS = 50
_DECIDED = {
    "reject": "rejected",
    "respond": "responded",
    "accept_artifacts": "accepted the work as it stood",
}


def story(run: Run) -> Iterator[str]:
    """Every outcome with its grounds, every stop, and every turning point."""
    yield "\n## What happened\n\nTimes are UTC.\n"
    for event in run.history():
        line, details = _turning_point(run, event) or _outcome(run, event) or ("", [])
        if line:
            yield f"- {event.at:%Y-%m-%d %H:%M} {line}"
            yield from (f"  - {inert(detail)}" for detail in details if detail.strip())
    denials = Counter(
        f"{row['step_id'] or 'the operator'}: {call_in(row)[:200]} ({row['rationale']})"
        for row in decisions_in(run.folder)
        # What the judge cannot decide in a person's session is put to that person.
        if row["decision"] == "deny" and (row["step_id"] or row["source"] != "fail-closed")
    )
    if denials:
        yield "\n## What the judge denied\n"
        yield from (f"- {inert(denial)}" for denial in islice(denials, _MOST_DENIALS))
        yield "\nEvery call is in [the audit log](judge-audit.jsonl)."


def turning_points(run: Run) -> Iterator[str]:
    """What people decided, and what was sent back or undone."""
    if found := list(filter(None, (_turning_point(run, event) for event in run.history()))):
        yield "\n## Decisions\n"
        yield from (f"- {line}" for line, _ in found)


def _turning_point(run: Run, event: events.Event) -> tuple[str, list[str]] | None:
    match event:
        # An approval is the outcome of its gate.
        case events.Decided(kind="reject" | "respond" | "accept_artifacts"):
            asked = f" on “{inert(event.asked)}”" if event.question else ""
            words = f": {inert(event.text)}" if event.text else ""
            who = f"{inert(event.user)} {_DECIDED[event.kind]}"
            return f"{_name(run, event.step)}: {who}{asked}{words}", []
        case events.Routed():
            back = f"failed and went back to {_name(run, event.redo[0])}: {inert(event.message)}"
            return f"{_name(run, event.step)} {back}", event.details[-_LAST_LINES:]
        case events.RolledBack():
            return f"Rolled back to {inert(event.phase)}; the rest is in `{event.snapshot}`", []
        case events.Rewound():
            return f"{_name(run, event.step)} began afresh; its work is in `{event.snapshot}`", []
        case events.DocumentSynced(source="hand_edit"):
            return f"{inert(event.name)} was edited by hand", []
        case events.Amended():
            return f"{inert(event.name)} had been approved, so it went through review again", []
    return None


def _outcome(run: Run, event: events.Event) -> tuple[str, list[str]] | None:
    match event:
        case events.StepFinished(status="done"):
            return f"{_name(run, event.step)}: {inert(event.note)}", event.details
        case events.Committed():
            return f"Committed `{event.sha[:10]}`: {inert(event.subject)}", []
        case events.Stopped():
            # A gate's details repeat the outcomes above it.
            details = event.details if event.question else event.details[-_LAST_LINES:]
            where = _name(run, event.step) if event.step else "The run"
            line = f"{where} {event.status}: {inert(event.message)}"
            return line, [] if event.reason == "gate" else details
        case events.RunEnded():
            return f"The run ended: {event.outcome}", []
    return None


def _name(run: Run, key: str) -> str:
    return f"**{inert(step_name(run.state.step(key)))}**"
