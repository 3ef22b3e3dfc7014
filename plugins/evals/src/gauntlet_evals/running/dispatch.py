"""Keeping a pool busy with trials, and storing each outcome once."""

from collections import Counter, deque
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait

import attrs

from gauntlet import GauntletError, one_line
from gauntlet_evals import Pool
from gauntlet_evals.results.records import Trial
from gauntlet_evals.running.planning import Plan
from gauntlet_evals.trial.job import Outcome
from gauntlet_evals.trial.work import work

_TRIES = 3


@attrs.define
class Dispatcher:
    """`tell` hears of each trial as it comes back. No trial starts once `budget_usd` is spent."""

    pool: Pool
    budget_usd: float | None
    tell: Callable[[Plan, Trial], None]
    spent_usd: float = 0
    unpriced: bool = False
    over_budget: bool = False
    _waiting: deque[tuple[Plan, Trial]] = attrs.Factory(deque)
    _tries: Counter[tuple[str, str]] = attrs.Factory(Counter)

    def carry_out(self, plans: Sequence[Plan]) -> None:
        self._waiting.extend((plan, trial) for plan in plans for trial in plan.trials)
        running: dict[Future[Outcome], tuple[Plan, Trial]] = {}
        while True:
            while self._waiting and len(running) < self.pool.jobs and self._may_spend():
                plan, trial = self._waiting.popleft()
                running[self.pool.submit(work, plan.job(trial))] = plan, trial
            if not running:
                return
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                self._take(future, *running.pop(future))

    def _may_spend(self) -> bool:
        self.over_budget = self.budget_usd is not None and self.spent_usd >= self.budget_usd
        return not self.over_budget

    def _take(self, future: Future[Outcome], plan: Plan, before: Trial) -> None:
        try:
            outcome = future.result()
        except Exception as error:  # noqa: BLE001 - as when a worker dies
            self._try_again(plan, before, error)
            return
        trial = outcome.trial
        self._charge(before, trial)
        # A verdict is not given up for a second judging that came to none.
        keeps_verdict = before.findings and not trial.findings
        plan.cycle.record(before if keeps_verdict else trial, outcome.files)
        self.tell(plan, trial)
        if trial.is_pending:
            # Whatever it waits for, such as a usage limit, holds the rest of its preset up too.
            self._waiting = deque(
                (p, t) for p, t in self._waiting if p is not plan or t.preset != trial.preset
            )

    def _try_again(self, plan: Plan, trial: Trial, error: Exception) -> None:
        self._tries[plan.results.name, trial.id] += 1
        if self._tries[plan.results.name, trial.id] == _TRIES:
            problem = f"the workers failed {_TRIES} times on {trial.id} ({one_line(repr(error))})"
            raise GauntletError(f"{problem}; see to that, and run the same command again")
        self._waiting.appendleft((plan, trial))

    def _charge(self, before: Trial, after: Trial) -> None:
        spends = [after.execution.spend, *([after.judging.spend] if after.judging else [])]
        self.spent_usd += sum(spend.cost_usd or 0 for spend in spends)
        self.spent_usd -= before.execution.spend.cost_usd or 0
        self.unpriced |= any(spend.unpriced for spend in spends)
