"""Whether an agent call may begin: the run's budget, and its provider's window."""

import time
from datetime import UTC, datetime
from statistics import median

from gauntlet import AgentCall, Config, Halt, Park, Run, suggest
from gauntlet_usage import UsageSettings, Window
from gauntlet_usage.ledger import Row, provider_of, read_rows

_TURNS_IN_AN_ESTIMATE = 20


def admit(run: Run, call: AgentCall, config: Config) -> str | None:
    """Raise to veto the call, or return a warning."""
    settings = config.get(UsageSettings)
    spent, limit = run.state.totals.cost_usd or 0, settings.run_budget_usd
    if limit is not None and spent >= limit:
        problem = f"the run has spent ${spent:.4g} of ${limit:.4g}; raise run_budget_usd and resume"
        raise Halt("budget", problem)
    provider = provider_of(call.adapter.adapter, call.adapter.model)
    window = settings.providers.get(provider)
    if window is None:
        in_use = {provider_of(each.adapter, each.model) for each in config.profiles.values()}
        idle = min(settings.providers.keys() - in_use, default=None)
        return idle and f"providers.{idle} limits no agent profile; {suggest(idle, in_use)}"
    rows = sorted((row for row in read_rows() if row.provider == provider), key=lambda row: row.at)
    frees_at = _when_there_is_room(rows, call.profile, window)
    if frees_at is None:
        return None
    problem = f"a call to {provider} may not fit its {window.window_hours:g}-hour usage window"
    if window.enforce:
        raise Park("usage_window", f"{problem}; wait, or raise window_budget", until=frees_at)
    return problem


def _when_there_is_room(rows: list[Row], profile: str, window: Window) -> datetime | None:
    """None if that is now. An empty window admits any call, or a large one would wait for ever."""

    def size(row: Row) -> float:
        return row.tokens if window.budget_unit == "tokens" else row.cost_usd or 0

    own = [size(row) for row in rows if row.profile == profile][-_TURNS_IN_AN_ESTIMATE:]
    length_s = window.window_hours * 3600
    recent = [row for row in rows if row.at > time.time() - length_s]
    needed = sum(map(size, recent)) + (median(own) if own else window.fallback_estimate)
    frees_at = None
    for row in recent:
        if needed <= window.window_budget:
            break
        needed, frees_at = needed - size(row), datetime.fromtimestamp(row.at + length_s, UTC)
    return frees_at
