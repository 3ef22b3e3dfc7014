"""Scheduling the automatic resume of a run after a usage limit or an outage."""

import time
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from typing import Any

import attrs

from gauntlet import Config, Project, Run
from gauntlet.formatting import format_time
from gauntlet_recovery import RecoverySettings

_MIN_QUOTA_WAIT_S = 60
_POLL_S = 0.5


@attrs.frozen(kw_only=True)
class Schedule:
    """`attempts` counts the automatic resumes since the run last made progress."""

    attempt_at: datetime
    attempts: int
    max_attempts: int | None
    interval_s: float

    @property
    def is_due(self) -> bool:
        return self.attempt_at <= datetime.now(UTC)


def holds_on(run: Run, config: Config) -> list[str]:
    """Return the names of the holds, such as `paused`, that keep a run from going on."""
    return [name for name, hold in config.plugins.registry("gauntlet_holds").items() if hold(run)]


def resume_schedule(run: Run, config: Config) -> Schedule | None:
    settings, stop = config.get(RecoverySettings), run.state.stop
    attempts = run.state.futile_resumes
    if stop is None or holds_on(run, config):
        return None
    if stop.reason == "usage_limit" and settings.resume_on_quota == "auto":
        limit, interval_s = None, settings.quota_retry_interval_s
        min_wait_s = min(_MIN_QUOTA_WAIT_S, interval_s) if stop.until else interval_s
    elif (
        stop.reason == "provider_unavailable" and settings.resume_on_provider_unavailable == "auto"
    ):
        limit = settings.max_auto_resume_attempts
        min_wait_s = interval_s = config.core.dependency_retry_max_delay_s * 2 ** min(attempts, 10)
        if attempts >= limit:
            return None
    else:
        return None
    earliest = stop.at + timedelta(seconds=min_wait_s)
    attempt_at = max(earliest, stop.until or earliest)
    return Schedule(
        attempt_at=attempt_at, attempts=attempts, max_attempts=limit, interval_s=interval_s
    )


def wait_until_due(run: Run, config: Config, echo: Callable[[str], None]) -> str | None:
    """No lock is held while waiting. If a person or a sweep acts first, the wait ends."""
    from gauntlet_recovery.awake import keep_awake

    settings, stop = config.get(RecoverySettings), run.state.stop
    schedule = resume_schedule(run, config)
    if schedule is None or settings.external_scheduler:
        for line in status_fields(run, config).get("advice", []):
            echo(line)
        return None
    echo(
        f"It will resume by itself at {format_time(schedule.attempt_at)}. Ctrl-C leaves it parked."
    )
    with keep_awake(enabled=settings.keep_awake):
        while schedule and not schedule.is_due and run.state.stop is stop:
            time.sleep(_POLL_S)
            run.refresh()
            if schedule.is_due or holds_on(run, config):
                # The user may have turned automatic resumes off in the meantime.
                schedule = resume_schedule(run, Project(run.root, config.plugins).config)
    if schedule is None or run.state.stop is not stop:
        return None
    return f"resumed automatically, attempt {schedule.attempts + 1}"


def status_fields(run: Run, config: Config) -> dict[str, Any]:
    schedule, stop, attempts = (
        resume_schedule(run, config),
        run.state.stop,
        run.state.futile_resumes,
    )
    if stop is None:
        return {}
    advice = (
        [f"It has been resumed automatically {attempts} times, to no avail."] if attempts else []
    )
    if schedule is None:
        return {"advice": [*advice, "It now waits for you."] if attempts else []}
    waiter = "" if config.get(RecoverySettings).external_scheduler else "A waiting driver or "
    advice.append(f"{waiter}`gauntlet sweep` resumes it after {format_time(schedule.attempt_at)}.")
    described = attrs.asdict(schedule) | {
        "attempt_at": schedule.attempt_at.isoformat(),
        "reason": stop.reason,
        "policy": "until_cancelled" if schedule.max_attempts is None else "bounded",
        "deadline_source": "provider_hint" if stop.until else "fallback",
        "last_denial": stop.message,
        "enabled": True,
        "executor_live": None,
        "active": True,
    }
    return {"scheduled_resume": described, "advice": advice}
