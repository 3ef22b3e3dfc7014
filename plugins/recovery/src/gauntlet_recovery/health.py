"""What the heartbeat and the logs show of a driver."""

import time
from typing import Any

from gauntlet import Config, Run, unstructure
from gauntlet.formatting import format_duration
from gauntlet_recovery import RecoverySettings
from gauntlet_recovery.heartbeat import MISSED_BEATS, last_beat, own_beat


def has_stopped_beating(run: Run) -> bool:
    beat = own_beat(run)
    return beat is not None and beat.age_s > MISSED_BEATS * beat.interval_s


def sign_of_wedging(run: Run, config: Config) -> str | None:
    """A driver that waits for an agent or a command is well, however silent that may be."""
    if has_stopped_beating(run):
        return "its heartbeat has stopped"
    beat, limit_s = own_beat(run), config.get(RecoverySettings).wedged_after_s
    if beat and not beat.supervising and (quiet_s := run.quiet_s) > limit_s:
        return (
            f"it has done nothing for {format_duration(quiet_s)}, and waits for no agent or command"
        )
    return None


def status_fields(run: Run, config: Config) -> dict[str, Any]:
    beat, driven, step = last_beat(run), run.state.driver is not None, run.state.current
    slept = beat.intervals if beat else []
    if not driven and not slept:
        return {}
    quiet_s = run.quiet_s if driven and step and step.memory.sessions else None
    signs = {
        "driver_orphaned": run.driver_state == "orphaned",
        "host_suspended": has_stopped_beating(run),
        "agent_silent": (quiet_s or 0) > config.get(RecoverySettings).agent_silence_s,
    }
    classification = next((name for name, shown in signs.items() if shown), None)
    wedged, deadline = sign_of_wedging(run, config), (own := own_beat(run)) and own.deadline
    advice = []
    if slept:
        slept_s = sum(interval.gap_s for interval in slept)
        advice.append(f"Its driver has been suspended for {format_duration(slept_s)} in all.")
    if classification == "agent_silent":
        advice.append(f"Its agent has been silent for {format_duration(quiet_s or 0)}.")
    if wedged:
        advice.append(f"Its driver is wedged: {wedged}. `gauntlet recover {run.slug}` ends it.")
    return {
        "current_step_timeout_remaining_s": deadline and round(max(deadline - time.time(), 0), 3),
        "suspension": {
            "classification": classification,
            "last_heartbeat_age_s": round(beat.age_s, 3) if driven and beat else None,
            "agent_output_age_s": quiet_s,
            "intervals": unstructure(slept),
        },
        "advice": advice,
        "next_actions": [_recover(run)] if wedged else [],
    }


def _recover(run: Run) -> dict[str, Any]:
    return {
        "label": "recover",
        "kind": "recover",
        "argv": ["gauntlet", "recover", run.slug],
        "required_inputs": [],
        "consequence": "ends the wedged driver, and keeps its work",
        "executable": True,
        "command": f"gauntlet recover {run.slug}",
    }
