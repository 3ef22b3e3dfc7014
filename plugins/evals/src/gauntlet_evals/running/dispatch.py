"""Submits trials to a pool, and stores each outcome once."""

from collections import Counter, deque
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait

import attrs

from gauntlet import GauntletError, one_line
from gauntlet_evals import Pool
from gauntlet_evals.results.records import Trial
from gauntlet_evals.running.planning import Plan
from gauntlet_evals.trial.accounting import TrialWork
from gauntlet_evals.trial.job import Outcome

_MAX_ATTEMPTS = 3
_STOP_POLL_S = 0.5


@attrs.define
class Dispatcher:
    """Runs trials until none is left or `budget_usd` is spent. Calls `on_result` after each."""

    pool: Pool
    budget_usd: float | None
    on_result: Callable[[Plan, Trial], None]
    spent_usd: float = 0
    unpriced: bool = False
    over_budget: bool = False
    _waiting: deque[tuple[Plan, Trial]] = attrs.Factory(deque)
    _attempts: Counter[tuple[str, str]] = attrs.Factory(Counter)

    def run(self, plans: Sequence[Plan]) -> None:
        planned = ((plan, trial) for plan in plans for trial in plan.trials)
        self._waiting.extend(sorted(planned, key=lambda pair: _turn(pair[1])))
        running: dict[Future[Outcome], tuple[Plan, Trial]] = {}
        while True:
            while self._waiting and len(running) < self.pool.jobs and self._within_budget():
                plan, trial = self._waiting.popleft()
                running[self.pool.submit(TrialWork(), plan.job(trial))] = plan, trial
            if not running:
                return
            for future in wait(running, _STOP_POLL_S, FIRST_COMPLETED).done:
                self._handle_result(future, *running.pop(future))
            if any(plan.results.is_asked_to_stop for plan in plans):
                raise KeyboardInterrupt

    def _within_budget(self) -> bool:
        self.over_budget = self.budget_usd is not None and self.spent_usd >= self.budget_usd
        return not self.over_budget

    def _handle_result(self, future: Future[Outcome], plan: Plan, before: Trial) -> None:
        try:
            outcome = future.result()
        except Exception as error:  # noqa: BLE001 - for example, a worker died
            self._retry(plan, before, error)
            return
        trial = outcome.trial
        self._add_cost(before, trial)
        plan.cycle.record(trial, outcome.files)
        self.on_result(plan, trial)
        if trial.is_pending:
            # The cause, such as a usage limit, would also block the preset's other trials.
            self._waiting = deque(
                (p, t) for p, t in self._waiting if p is not plan or t.preset != trial.preset
            )

    def _retry(self, plan: Plan, trial: Trial, error: Exception) -> None:
        self._attempts[plan.results.name, trial.id] += 1
        if self._attempts[plan.results.name, trial.id] == _MAX_ATTEMPTS:
            problem = (
                f"the workers failed {_MAX_ATTEMPTS} times on {trial.id} ({one_line(repr(error))})"
            )
            raise GauntletError(f"{problem}; fix that, and run the same command again")
        self._waiting.appendleft((plan, trial))

    def _add_cost(self, before: Trial, after: Trial) -> None:
        self.spent_usd += sum(spend.cost_usd or 0 for spend in after.spends)
        self.spent_usd -= before.execution.spend.cost_usd or 0
        self.unpriced |= any(spend.unpriced for spend in after.spends)


def _turn(trial: Trial) -> tuple[int, int]:
    """Cases and presets take turns, the least judged first, so that an early stop is fair."""
    latest = trial.rejudging or trial.judging
    return latest.round if latest else 0, trial.number
