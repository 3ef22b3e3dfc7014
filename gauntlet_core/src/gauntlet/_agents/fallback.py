"""Which profile takes a call: its own, or a fallback while that one is not available."""

from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from typing import cast

from gauntlet import events
from gauntlet._agents.call import AgentCall
from gauntlet._agents.environment import AgentEnvironment
from gauntlet._contracts.adapter import AgentError
from gauntlet._contracts.errors import Park, ParkReason

# How long a profile is passed over when its provider does not say when it will serve again.
_REST = timedelta(minutes=15)
_CAUSES = {
    "usage_limit": "is at its usage limit",
    "usage_window": "has filled its usage window",
    "provider_unavailable": "cannot be reached",
}


class JudgeOutage(Park):
    """The judge's model is out, which would block a fallback too."""


def park_for(error: AgentError, problem: str) -> Park | None:
    """Return the wait that would end `error`, if waiting helps."""
    match error.fault:
        case "usage_limit":
            return Park("usage_limit", problem, until=error.retry_at)
        case "unavailable":
            return Park("provider_unavailable", problem, until=error.retry_at)
    return None


class Candidates:
    """One call, as it is for a profile and for each of its fallbacks. Each gets one chance."""

    def __init__(
        self,
        calls: Sequence[AgentCall],
        environment: AgentEnvironment,
        begun: events.SessionOpened | None = None,
    ) -> None:
        """The one that has `begun` the work goes first, and those that were just out go last."""
        self._environment = environment
        self._parks: list[Park] = []
        resting = self._resting() if len(calls) > 1 else set()

        def rank(call: AgentCall) -> tuple[bool, bool]:
            has_begun = begun is not None and begun.fallback == call.fallback
            return not has_begun, call.taken_by in resting

        self.current, *self._others = sorted(calls, key=rank)

    @property
    def is_last(self) -> bool:
        return not self._others

    def switch(self, park: Park) -> AgentCall:
        """Return the next one after `park` stopped the current one, or raise a `Park`."""
        if park.reason not in _CAUSES or isinstance(park, JudgeOutage):
            raise park
        self._parks.append(park)
        if self.is_last:
            raise self._park_for_all()
        out, self.current = self.current.taken_by, self._others.pop(0)
        profile, to = self.current.profile, self.current.taken_by
        role = "" if profile in (out, to) else f" as {profile}"
        self._environment.record(
            events.FellBack(
                message=f"{out} {_CAUSES[park.reason]}, so {to} takes over{role}",
                profile=profile,
                unavailable=out,
                to=to,
                until=park.until or datetime.now(UTC) + _REST,
            )
        )
        return self.current

    def _resting(self) -> set[str]:
        """Each drive tries every profile afresh, as the person may have raised a limit."""
        recorder, now = self._environment.recorder, datetime.now(UTC)
        if recorder is None or (driver := recorder.run.state.driver) is None:
            return set()
        switches = recorder.run.state.fallbacks
        return {each.unavailable for each in switches if each.at >= driver.at and each.until > now}

    def _park_for_all(self) -> Park:
        """The run waits for whichever comes back first, which may be one that names no time."""
        if len(self._parks) == 1:
            return self._parks[0]
        first = min(self._parks, key=lambda park: park.until.timestamp() if park.until else 0)
        message = "; ".join(dict.fromkeys(park.message for park in self._parks))
        return Park(cast("ParkReason", first.reason), message, until=first.until)
