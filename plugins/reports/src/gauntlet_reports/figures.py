"""The figures that a report derives from a spend."""

from typing import Any

import attrs

from gauntlet.spend import Spend


def ratio(part: float, whole: float) -> float | None:
    return part / whole if whole else None


def cost_per(spend: Spend, count: int) -> float | None:
    """Return the cost divided by `count`, or None if any of the cost is unknown."""
    cost = spend.usage.cost_usd
    return None if cost is None or spend.unpriced else ratio(cost, count)


def spend_json(spend: Spend) -> dict[str, Any]:
    return attrs.asdict(spend.usage) | {
        "unpriced_turns": spend.unpriced,
        "turns": spend.turns,
        "cache_share": ratio(spend.usage.cached_input_tokens, spend.usage.input_tokens),
        "seconds": round(spend.seconds, 3),
    }
