"""A notification: what happened, and the exact command that comes next."""

from collections import Counter
from datetime import UTC, datetime
from typing import Any

from gauntlet import Git, Run, StepState, one_line, unstructure
from gauntlet.findings import read_ledgers
from gauntlet.formatting import format_cost, format_duration, format_time

Json = dict[str, Any]

_RUN_FIELDS = (
    *("run_id", "slug", "run_status", "current_step", "step_type", "parked_reason"),
    *("halt_reason", "next_action", "console_url", "summary"),
)


def bare_notification(kind: str, title: str, body: str) -> Json:
    fields = {"kind": kind, "title": title, "body": body}
    return fields | {"emitted_at": datetime.now(UTC).isoformat()} | dict.fromkeys(_RUN_FIELDS)


def notification(run: Run, kind: str, status: Json) -> Json:
    stop = run.state.stop
    step = run.state.step(stop.step) if stop and stop.step else None
    next_action = next((action["command"] for action in status["next_actions"]), None)
    summary = _gate_summary(run, step) if step and kind == "gate-reached" else None
    lines = [one_line(stop.message, 500) if stop else f"The work is on {run.state.start.branch}."]
    if stop and stop.until:
        lines.append(f"It should be able to continue at {format_time(stop.until)}.")
    lines += [*status["advice"], *(_summary_lines(summary) if summary else [])]
    if run.state.scripted:
        lines.append("Its agents are scripted.")
    lines += [*filter(None, [status["console_url"]]), f"Next: {next_action}"]
    return bare_notification(kind, f"{run.slug}: {kind.replace('-', ' ')}", "\n".join(lines)) | {
        "run_id": run.id,
        "slug": run.slug,
        "run_status": run.status,
        "current_step": step and step.key,
        "step_type": step and step.planned.type,
        "parked_reason": stop.reason if stop and stop.status == "parked" else None,
        "halt_reason": stop.reason if stop and stop.status != "parked" else None,
        "next_action": next_action,
        "console_url": status["console_url"],
        "summary": summary,
    }


def _gate_summary(run: Run, gate: StepState) -> Json:
    state, base = run.state, run.state.base_commit(gate)
    entries = [e for each in read_ledgers(run, gate).values() for e in each.entries.values()]
    verdicts = [entry.triage for entry in entries if entry.triage]
    stat = Git(run.root)(
        "diff", "--no-color", "--stat=80", "--stat-count=20", base, state.last_commit
    )
    return {
        "gate": gate.key,
        "range": {"base": base, "head": state.last_commit},
        "diff_stat": stat,
        "findings": {
            "total": len(entries),
            "open": sum(entry.status == "open" for entry in entries),
            "by_severity": Counter(entry.finding.severity for entry in entries),
        },
        "triage": {
            "total": len(verdicts),
            "by_verdict": Counter(verdict.verdict for verdict in verdicts),
            "by_action": Counter(verdict.action for verdict in verdicts),
        },
        "usage": unstructure(state.totals),
        "elapsed_s": round((state.updated - state.start.at).total_seconds()),
    }


def _summary_lines(summary: Json) -> list[str]:
    findings, cost = summary["findings"], summary["usage"]["cost_usd"]
    spend = "an unknown cost" if cost is None else format_cost(cost)
    triage = ", ".join(f"{n} {verdict}" for verdict, n in summary["triage"]["by_verdict"].items())
    return [
        *(one_line(line) for line in summary["diff_stat"].splitlines()),
        f"Findings: {findings['total']}, of which {findings['open']} open",
        *([f"Triage: {triage.replace('_', ' ')}"] if triage else []),
        f"So far: {spend}, in {format_duration(summary['elapsed_s'])}",
    ]
