"""What agents spend: a run's budget, the machine's usage ledger, and providers' usage windows."""

from __future__ import annotations

from typing import Literal

import attrs
from attrs.validators import ge, gt, optional

import gauntlet


@attrs.frozen(kw_only=True)
class Window:
    window_hours: float = attrs.field(validator=[gt(0), attrs.validators.le(24 * 366)])
    window_budget: float = attrs.field(validator=gt(0))
    budget_unit: Literal["tokens", "cost"] = "tokens"
    enforce: bool = False
    fallback_estimate: float = attrs.field(default=0, validator=ge(0))


@attrs.frozen(kw_only=True)
class UsageSettings:
    run_budget_usd: float | None = attrs.field(default=None, validator=optional(gt(0)))
    providers: dict[str, Window] = attrs.Factory(dict)


@gauntlet.hookimpl
def gauntlet_settings() -> type:
    return UsageSettings


@gauntlet.hookimpl
def gauntlet_commands() -> dict[str, tuple[str, str]]:
    return {
        "ledger": ("gauntlet_usage.backfill:ledger", "Keep the record of what agents have used.")
    }


@gauntlet.hookimpl
def gauntlet_before_agent_call(
    run: gauntlet.Run, call: gauntlet.AgentCall, config: gauntlet.Config
) -> str | None:
    from gauntlet_usage.admission import check_call

    return check_call(run, call, config)


@gauntlet.hookimpl
def gauntlet_event(run: gauntlet.Run, event: gauntlet.events.Event) -> None:
    if isinstance(event, gauntlet.events.TurnEnded):
        from gauntlet_usage.ledger import append, rows_for

        append(rows_for(run, [event]))
