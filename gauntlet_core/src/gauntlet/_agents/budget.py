"""Limits on a step's spending. Each attempt has the whole budget, so `resume` can go on."""

import threading
from collections import defaultdict

from gauntlet._agents.call import AgentCall
from gauntlet._contracts.errors import Halt
from gauntlet._contracts.usage import Usage


class Budget:
    """The step's limit covers all its agents; without one, each profile's own limit applies."""

    def __init__(self, step_limit_usd: float | None) -> None:
        self._step_limit_usd = step_limit_usd
        self._spent: defaultdict[str, float] = defaultdict(float)
        self._lock = threading.Lock()

    def charge(self, call: AgentCall, usage: Usage) -> None:
        with self._lock:
            self._spent[self._account(call)] += usage.cost_usd or 0

    def remaining_usd(self, call: AgentCall) -> float | None:
        """Return what the call may still spend. Raises `Halt` if the budget is used up."""
        limit = self._step_limit_usd or call.adapter.budget_usd
        if limit is None:
            return None
        spent = self._spent[self._account(call)]
        if spent >= limit:
            raise Halt(
                "budget",
                f"spent ${spent:.4g} of a ${limit:.4g} budget; resume to allow as much again",
            )
        return limit - spent

    def _account(self, call: AgentCall) -> str:
        return "" if self._step_limit_usd else call.taken_by
