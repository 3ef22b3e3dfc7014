"""Checking an agent call against the run's budget and the provider's usage window."""

import time
from datetime import UTC, datetime
from statistics import median

from gauntlet import AgentCall, Config, Halt, Park, Run, suggest
from gauntlet_usage import UsageSettings, Window
from gauntlet_usage.ledger import UsageRow, provider_of, read_rows

_TURNS_FOR_ESTIMATE = 20


def check_call(run: Run, call: AgentCall, config: Config) -> str | None:
    """Raise to veto the call, or return a warning."""
    settings = config.get(UsageSettings)
    limit = settings.run_budget_usd
    if limit is not None and (spent := _spent_usd(run)) >= limit:
        problem = f"the run has spent ${spent:.4g} of ${limit:.4g}; raise run_budget_usd and resume"
        raise Halt("budget", problem)
    provider = provider_of(call.adapter.kind, call.adapter.model)
    window = settings.providers.get(provider)
    if window is None:
        in_use = {provider_of(each.kind, each.model) for each in config.profiles.values()}
        unused = min(settings.providers.keys() - in_use, default=None)
        return unused and f"providers.{unused} limits no agent profile; {suggest(unused, in_use)}"
    rows = sorted((row for row in read_rows() if row.provider == provider), key=lambda row: row.at)
    start_at = _earliest_start(rows, call.profile, window)
    if start_at is None:
        return None
    problem = f"a call to {provider} may not fit its {window.window_hours:g}-hour usage window"
    if window.enforce:
        raise Park("usage_window", f"{problem}; wait, or raise window_budget", until=start_at)
    return problem


def _spent_usd(run: Run) -> float:
    """A run and its children have one budget."""
    return sum(usage.cost_usd or 0 for usage in (run.parent() or run).usage().values())


def _earliest_start(rows: list[UsageRow], profile: str, window: Window) -> datetime | None:
    """Return when the call fits in the window, or None if it fits now.

    An empty window accepts any call, because a large one would otherwise wait forever.
    """

    def size(row: UsageRow) -> float:
        return row.tokens if window.budget_unit == "tokens" else row.cost_usd or 0

    own = [size(row) for row in rows if row.profile == profile][-_TURNS_FOR_ESTIMATE:]
    length_s = window.window_hours * 3600
    recent = [row for row in rows if row.at > time.time() - length_s]
    needed = sum(map(size, recent)) + (median(own) if own else window.fallback_estimate)
    start_at = None
    for row in recent:
        if needed <= window.window_budget:
            break
        needed, start_at = needed - size(row), datetime.fromtimestamp(row.at + length_s, UTC)
    return start_at
