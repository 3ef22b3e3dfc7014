"""When a run that a provider has stopped is to resume by itself. It follows from the journal."""

import time
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from typing import Any

import attrs

from gauntlet import Config, Run
from gauntlet_recovery import RecoverySettings
from gauntlet_recovery.awake import kept_awake

_LEAST_QUOTA_WAIT_S = 60
_POLL_S = 0.5


@attrs.frozen(kw_only=True)
class Schedule:
    """`attempts` have been made since the provider last served the run."""

    attempt_at: datetime
    attempts: int
    max_attempts: int | None
    interval_s: float

    @property
    def is_due(self) -> bool:
        return self.attempt_at <= datetime.now(UTC)


def schedule_of(run: Run, config: Config) -> Schedule | None:
    settings, stop = config.get(RecoverySettings), run.state.stop
    attempts = run.state.repeated_stops
    if stop is None or run.driver == "alive":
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
    settings, schedule, stop = (
        config.get(RecoverySettings),
        schedule_of(run, config),
        run.state.stop,
    )
    if schedule is None:
        return None
    when = f"{schedule.attempt_at.astimezone():%a %H:%M:%S %Z}"
    if settings.external_scheduler:
        say(f"`gauntlet sweep` will resume it after {when}.")
        return None
    say(f"It will resume by itself at {when}. Ctrl-C leaves it parked.")
    with kept_awake(wanted=settings.keep_awake):
        while not schedule.is_due and run.state.stop is stop:
            time.sleep(_POLL_S)
            run.refresh()
    return (
        f"resumed automatically, attempt {schedule.attempts + 1}"
        if run.state.stop is stop
        else None
    )


def scheduled_resume_of(run: Run, config: Config) -> dict[str, Any] | None:
    schedule, stop = schedule_of(run, config), run.state.stop
    if schedule is None or stop is None:
        return None
    return attrs.asdict(schedule) | {
        "attempt_at": schedule.attempt_at.isoformat(),
        "reason": stop.reason,
        "policy": "until_cancelled" if schedule.max_attempts is None else "bounded",
        "deadline_source": "provider_hint" if stop.until else "fallback",
        "last_denial": stop.message,
        "enabled": True,
        "executor_live": None,
        "active": True,
    }
