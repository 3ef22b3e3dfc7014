"""A driver's health, from its heartbeat and logs."""

import time
from typing import Any

from gauntlet import Config, Run, unstructure
from gauntlet.formatting import format_duration
from gauntlet.status import action_json
from gauntlet_recovery import RecoverySettings
from gauntlet_recovery.heartbeat import MISSED_BEATS, live_heartbeat, read_heartbeat

_RECOVERS = "ends the wedged driver, and keeps its work"


def heartbeat_has_stopped(run: Run) -> bool:
    beat = live_heartbeat(run)
    return beat is not None and beat.age_s > MISSED_BEATS * beat.interval_s


def stuck_reason(run: Run, config: Config) -> str | None:
    """Return why a driver seems stuck, or None. Waiting for an agent or command is not stuck."""
    if heartbeat_has_stopped(run):
        return "its heartbeat has stopped"
    beat, limit_s = live_heartbeat(run), config.get(RecoverySettings).wedged_after_s
    if beat and not beat.supervising and (quiet_s := run.quiet_s) > limit_s:
        return (
            f"it has done nothing for {format_duration(quiet_s)}, and waits for no agent or command"
        )
    return None


def status_fields(run: Run, config: Config) -> dict[str, Any]:
    beat, driven, step = read_heartbeat(run), run.state.driver is not None, run.state.current
    suspensions = beat.intervals if beat else []
    if not driven and not suspensions:
        return {}
    quiet_s = run.quiet_s if driven and step and step.memory.sessions else None
    signs = {
        "driver_orphaned": run.driver_state == "orphaned",
        "host_suspended": heartbeat_has_stopped(run),
        "agent_silent": (quiet_s or 0) > config.get(RecoverySettings).agent_silence_s,
    }
    classification = next((name for name, shown in signs.items() if shown), None)
    stuck, live = stuck_reason(run, config), live_heartbeat(run)
    deadline = live.deadline if live else None
    advice = []
    if suspensions:
        suspended_s = sum(interval.gap_s for interval in suspensions)
        advice.append(f"Its driver has been suspended for {format_duration(suspended_s)} in all.")
    if classification == "agent_silent":
        advice.append(f"Its agent has been silent for {format_duration(quiet_s or 0)}.")
    if stuck:
        advice.append(f"Its driver is wedged: {stuck}. `gauntlet recover {run.slug}` ends it.")
    return {
        "current_step_timeout_remaining_s": deadline and round(max(deadline - time.time(), 0), 3),
        "suspension": {
            "classification": classification,
            "last_heartbeat_age_s": round(beat.age_s, 3) if driven and beat else None,
            "agent_output_age_s": quiet_s,
            "intervals": unstructure(suspensions),
        },
        "advice": advice,
        "next_actions": [action_json(run, "recover", _RECOVERS, kind="recover")] if stuck else [],
    }
