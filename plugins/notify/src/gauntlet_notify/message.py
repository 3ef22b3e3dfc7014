"""A notification: what happened, and the exact command that comes next."""

import json
from collections import Counter
from datetime import UTC, datetime
from typing import Any

from gauntlet import Git, Run, StepState, one_line, unstructure

Json = dict[str, Any]

_KINDS = {
    "parked_gate": "gate-reached",
    "halted": "run-halted",
    "failed": "run-failed",
    "done": "run-completed",
}
_LEDGER = "ledger.json"


def kind_of(run: Run) -> str | None:
    """None for what a person has just done themselves, such as an abort or a Ctrl-C."""
    situation, step = run.situation, run.state.current
    if run.state.ended and run.status != "done":
        return None
    if situation == "parked_for_response" and step and _has_findings(run, step):
        return "escalation-parked"
    return _KINDS.get(situation, situation.replace("_", "-") if "parked" in situation else None)


def notification(run: Run, kind: str) -> Json:
    stop = run.state.stop
    step = run.state.step(stop.step) if stop and stop.step else None
    next_action = run.actions[0].command if run.actions else None
    summary = _bundle(run, step) if step and kind == "gate-reached" else None
    lines = [one_line(stop.message, 500) if stop else f"The work is on {run.state.start.branch}."]
    lines += _in_words(summary) if summary else []
    lines += ["Its agents are scripted."] if run.state.scripted else []
    return {
        "kind": kind,
        "title": f"{run.slug}: {kind.replace('-', ' ')}",
        "body": "\n".join([*lines, f"Next: {next_action}"]),
        "run_id": run.id,
        "slug": run.slug,
        "run_status": run.status,
        "current_step": step and step.key,
        "step_type": step and step.planned.type,
        "parked_reason": stop.reason if stop and stop.status == "parked" else None,
        "halt_reason": stop.reason if stop and stop.status != "parked" else None,
        "next_action": next_action,
        "emitted_at": datetime.now(UTC).isoformat(),
        "console_url": None,
        "summary": summary,
    }


def _has_findings(run: Run, step: StepState) -> bool:
    return (run.step_folder(step.key) / _LEDGER).exists()


def _bundle(run: Run, gate: StepState) -> Json:
    steps, state = run.state.leading_to(gate), run.state
    base = next(step.attempts[0].start.commit for step in steps if step.attempts)
    ledgers = (run.step_folder(step.key) / _LEDGER for step in steps if _has_findings(run, step))
    entries = [e for path in ledgers for e in json.loads(path.read_bytes())["entries"].values()]
    verdicts = [entry["triage"] for entry in entries if entry["triage"]]
    stat = Git(run.root)(
        "diff", "--no-color", "--stat=80", "--stat-count=20", base, state.last_commit
    )
    return {
        "gate": gate.key,
        "range": {"base": base, "head": state.last_commit},
        "diff_stat": stat,
        "findings": {
            "total": len(entries),
            "open": sum(entry["status"] == "open" for entry in entries),
            "by_severity": Counter(entry["finding"]["severity"] for entry in entries),
        },
        "triage": {
            "total": len(verdicts),
            "by_verdict": Counter(verdict["verdict"] for verdict in verdicts),
            "by_action": Counter(verdict["action"] for verdict in verdicts),
        },
        "usage": unstructure(state.totals),
        "elapsed_s": round((state.updated - state.start.at).total_seconds()),
    }


def _in_words(bundle: Json) -> list[str]:
    findings, cost = bundle["findings"], bundle["usage"]["cost_usd"]
    spend = "an unknown cost" if cost is None else f"${cost:.2f}"
    return [
        *(one_line(line) for line in bundle["diff_stat"].splitlines()[-1:]),
        f"Findings: {findings['total']}, of which {findings['open']} open",
        f"So far: {spend}, in {bundle['elapsed_s'] // 60} min",
    ]
