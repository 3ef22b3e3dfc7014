"""When a run that a provider has stopped is to resume by itself. It follows from the journal."""

import time
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from typing import Any

import attrs

from gauntlet import Config, Project, Run
from gauntlet.formatting import format_time
from gauntlet_recovery import RecoverySettings
from gauntlet_recovery.awake import kept_awake

_LEAST_QUOTA_WAIT_S = 60
_POLL_S = 0.5


@attrs.frozen(kw_only=True)
class Schedule:
    """`attempts` have been made since the run last got further."""

    attempt_at: datetime
    attempts: int
    max_attempts: int | None
    interval_s: float

    @property
    def is_due(self) -> bool:
        return self.attempt_at <= datetime.now(UTC)


def schedule_of(run: Run, config: Config) -> Schedule | None:
    settings, stop = config.get(RecoverySettings), run.state.stop
    attempts = run.state.futile_resumes
    if stop is None:
        return None
    if stop.reason == "usage_limit" and settings.resume_on_quota == "auto":
        limit, interval_s = None, settings.quota_retry_interval_s
        least_s = min(_LEAST_QUOTA_WAIT_S, interval_s) if stop.until else interval_s
    elif (
        stop.reason == "provider_unavailable" and settings.resume_on_provider_unavailable == "auto"
    ):
        limit = settings.max_auto_resume_attempts
        least_s = interval_s = config.core.dependency_retry_max_delay_s * 2 ** min(attempts, 10)
        if attempts >= limit:
            return None
    else:
        return None
    earliest = stop.at + timedelta(seconds=least_s)
    attempt_at = max(earliest, stop.until or earliest)
    return Schedule(
        attempt_at=attempt_at, attempts=attempts, max_attempts=limit, interval_s=interval_s
    )


def wait_until_due(run: Run, config: Config, say: Callable[[str], None]) -> str | None:
    """No lock is held meanwhile, so a person or a sweep may act first, which ends the wait."""
    settings, stop = config.get(RecoverySettings), run.state.stop
    schedule = schedule_of(run, config)
    if schedule is None or settings.external_scheduler:
        for line in status_fields(run, config).get("advice", []):
            say(line)
        return None
    say(f"It will resume by itself at {format_time(schedule.attempt_at)}. Ctrl-C leaves it parked.")
    with kept_awake(wanted=settings.keep_awake):
        while schedule and not schedule.is_due and run.state.stop is stop:
            time.sleep(_POLL_S)
            run.refresh()
            if schedule.is_due:
                # Its owner may have called the resume off in the config.
                schedule = schedule_of(run, Project(run.root, config.plugins).config)
    if schedule is None or run.state.stop is not stop:
        return None
    return f"resumed automatically, attempt {schedule.attempts + 1}"


def status_fields(run: Run, config: Config) -> dict[str, Any]:
    schedule, stop, futile = schedule_of(run, config), run.state.stop, run.state.futile_resumes
    if stop is None:
        return {}
    advice = [f"It has been resumed automatically {futile} times, to no avail."] if futile else []
    if schedule is None:
        return {"advice": [*advice, "It now waits for you."] if futile else []}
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
