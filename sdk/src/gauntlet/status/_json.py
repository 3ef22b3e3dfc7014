"""The object that `status --json` prints."""

from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from typing import Any

from gauntlet import Config, Run, StepState, Usage, display_path, events, one_line, unstructure
from gauntlet.findings import read_ledgers
from gauntlet.formatting import format_duration
from gauntlet.status._explain import publication_file

Json = dict[str, Any]

SCHEMA_VERSION = 1


def status_json(run: Run, config: Config) -> Json:
    """Return the object that `status --json` prints, with the fields that plugins add.

    Later releases only add fields. A block that does not apply is None.
    """
    status = _built_in_fields(run)
    for fields in config.plugins.registry("gauntlet_status_fields").values():
        for name, value in fields(run, config).items():
            status[name] = value + status.get(name, []) if isinstance(value, list) else value
    return status


def _built_in_fields(run: Run) -> Json:
    state, stop = run.state, run.stop
    current, usage = current_step(run), run.usage()
    stopped = state.step(stop.step) if stop and stop.step else None
    working = current.attempts[-1] if current and run.situation == "in_progress" else None
    parked = stop if stop and stop.status == "parked" else None
    return {
        "schema_version": SCHEMA_VERSION,
        "slug": run.slug,
        "run_id": run.id,
        "run_status": run.status,
        "state": run.situation,
        "message": stop and stop.message,
        "advice": list(_set_ups(run)),
        "fingerprint": run.fingerprint(),
        "console_url": None,
        "current_step": current and current.key,
        "current_step_elapsed_s": _age_s(working.started) if working else None,
        "current_step_timeout_remaining_s": None,
        "run_elapsed_s": round(elapsed_s(run), 3),
        "totals": unstructure(sum(usage.values(), Usage())),
        "agent_usage": unstructure(usage),
        "scripted_agents": run.scripted(),
        "partly_judged_agents": run.partly_judged(),
        "warnings": state.warnings,
        "quota": _quota(run),
        "scheduled_resume": None,
        "worktree": _worktree(run),
        "driver": _driver(run),
        "parked": parked and _subject(stopped) | {"reason": parked.reason},
        "failure": _failure(run),
        "reconciliation": None,
        "current_step_freshness": {"last_event_age_s": run.quiet_s} if working else None,
        "suspension": None,
        "gate": _gate(run, stopped) if stopped and run.situation == "parked_gate" else None,
        "projection": None,
        "steps": [step_json(step) for _, step in run.all_steps()],
        "next_actions": [
            unstructure(action)
            | {"executable": not action.required_inputs, "command": action.command}
            for action in run.actions
            # Published work is merged on its forge.
            if action.label != "finish" or not publication_file(run).exists()
        ],
        "optional_actions": [],
    }


def _set_ups(run: Run) -> Iterator[str]:
    """A sentence for each set-up command that is running. No step shows these."""
    for each in (run, *run.children().values()):
        for event in each.state.setting_up.values():
            if each.driver_state == "alive":
                took, command = format_duration(_age_s(event.at)), one_line(event.command, 120)
                output = display_path(each.folder / "setup" / "output.txt")
                yield f"Set-up has been running for {took}: `{command}`. Its output is in {output}."


def current_step(run: Run) -> StepState | None:
    """Return the step that a run is at, or None if the run is done or no step has started."""
    return None if run.status == "done" else run.state.current


def elapsed_s(run: Run) -> float:
    """Return the seconds from the start of a run to its end, or to now if it has not ended."""
    end = run.state.ended.at if run.state.ended else datetime.now(UTC)
    return (end - run.state.start.at).total_seconds()


def working_s(run: Run, step: StepState | None = None) -> float:
    """Return the seconds that a run's steps have taken so far, or that one of its own has.

    Steps that ran at once count once. Work that was rolled back still counts.
    """
    spans: list[tuple[datetime, datetime]] = []
    for owner, each in [(run, step)] if step else _steps_of_family(run):
        attempts = (*each.rolled_back, *each.attempts)
        spans += ((attempt.started, attempt.ended) for attempt in attempts if attempt.ended)
        if each.status == "running":
            spans.append((each.attempts[-1].started, _last_at_work(owner)))
    total_s, reached = 0.0, run.state.start.at
    for started, ended in sorted(spans):
        total_s += max((ended - max(started, reached)).total_seconds(), 0)
        reached = max(reached, ended)
    return total_s


def _steps_of_family(run: Run) -> list[tuple[Run, StepState]]:
    """Unlike `all_steps`, this keeps a step that was rolled back while a child does it again."""
    family = (run, *run.children().values())
    return [(owner, step) for owner in family for step in owner.state.steps]


def _last_at_work(run: Run) -> datetime:
    return datetime.now(UTC) if run.driver_state == "alive" else run.state.updated


def action_json(
    run: Run, words: str, consequence: str, *, needs: Sequence[str] = (), kind: str = "control"
) -> Json:
    """Return an entry for `next_actions` or `optional_actions`.

    `words` are a verb and its flags, such as `revise --notes`. `needs` names the inputs to append.
    """
    verb, *flags = words.split()
    argv = ["gauntlet", verb, run.slug, *flags]
    return {
        "label": verb,
        "kind": kind,
        "argv": argv,
        "required_inputs": list(needs),
        "consequence": consequence,
        "executable": not needs,
        "command": " ".join([*argv, *(f'"<your {name}>"' for name in needs)]),
    }


def step_json(step: StepState) -> Json:
    halt_reason = step.reason or ("signal_kill" if step.status == "interrupted" else None)
    return {
        "id": step.id,
        "type": step.planned.type,
        "iteration": step.iteration,
        "status": step.status,
        "duration_s": round(step.duration_s, 3) if step.attempts else None,
        "notes": step.note or None,
        "halt_reason": None if step.status == "parked" else halt_reason,
        "parked_reason": step.reason if step.status == "parked" else None,
        "recovery_cause": None,
        "recovery_disposition": None,
        "judge_tool_calls": {"allowed": step.allowed, "denied": step.denied},
    }


def response_json(decision: events.Decided) -> Json:
    return {
        "response_id": decision.id,
        "response_text": decision.text,
        "timestamp": decision.at.isoformat(),
        "user": decision.user,
        "kind": "accept_artifacts" if decision.kind == "accept_artifacts" else "text",
        "state": "consumed",
    }


def _age_s(moment: datetime) -> float:
    return round((datetime.now(UTC) - moment).total_seconds(), 3)


def _subject(step: StepState | None) -> Json:
    return {"step_id": step and step.key, "type": step and step.planned.type}


def _quota(run: Run) -> Json | None:
    stop = run.stop
    if not stop or stop.reason != "usage_limit":
        return None
    return {"reset_at": stop.until and stop.until.isoformat()}


def _driver(run: Run) -> Json:
    driver = run.state.driver
    return {
        "state": run.driver_state,
        "pid": driver and driver.pid,
        "since": driver and driver.at.isoformat(),
        "host": driver and driver.host,
    }


def _worktree(run: Run) -> Json:
    present = (run.worktree / ".git").exists()
    registered = run.state.closed is None
    return {
        "mode": "dedicated",
        "path": str(run.worktree),
        "registered": registered,
        "present": present,
        "locked_reason": None,
        "prunable": None,
        "head": run.state.last_commit,
    }


def _failure(run: Run) -> Json | None:
    stop = run.stop
    if not stop or stop.status == "parked":
        return None
    folder = run.step_folder(stop.step) if stop.step else run.folder
    evidence = run.folder / stop.evidence if stop.evidence else folder
    return {"step_id": stop.step, "status": stop.status, "evidence_path": str(evidence)}


def _gate(run: Run, gate: StepState) -> Json:
    ledgers = read_ledgers(run, gate)
    cycle = next(reversed(ledgers), None)
    entries = list(ledgers[cycle].entries.values()) if cycle else []
    rounds = ledgers[cycle].rounds if cycle else 0
    per_round = [
        {
            "round": number,
            "raised": len(statuses := [e.status for e in entries if e.round == number]),
            "fixed": statuses.count("fixed"),
            "declined": statuses.count("declined") + statuses.count("deferred"),
        }
        for number in range(1, rounds + 1)
    ]
    convergence = {
        "rounds": rounds,
        "findings_total": len(entries),
        "accepted_total": sum(e.triage.action == "fix_now" for e in entries if e.triage),
        "per_round": per_round,
    }
    return {
        "cycle_step_id": cycle,
        "convergence": convergence if cycle else None,
        "prior_responses": [
            response_json(d) for d in run.state.decisions if d.step in (gate.key, cycle)
        ],
        "escalated": [unstructure(entry.finding) for entry in entries if entry.escalated],
    }
