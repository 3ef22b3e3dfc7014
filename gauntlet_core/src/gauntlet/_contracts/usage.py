"""What an agent has used, and what that costs."""

import attrs
from attrs.validators import ge, optional


@attrs.frozen(kw_only=True)
class Usage:
    """The tokens that an agent has used, and their cost. Add two with `+`.

    `input_tokens` includes the cached ones, and `output_tokens` includes reasoning. `cost_usd` is
    None, and never 0, when the cost is unknown.
    """

    input_tokens: int = 0
    output_tokens: int = 0
    cached_input_tokens: int = 0
    cost_usd: float | None = None

    def __add__(self, other: "Usage") -> "Usage":
        costs = [usage.cost_usd for usage in (self, other) if usage.cost_usd is not None]
        return Usage(
            input_tokens=self.input_tokens + other.input_tokens,
            output_tokens=self.output_tokens + other.output_tokens,
            cached_input_tokens=self.cached_input_tokens + other.cached_input_tokens,
            cost_usd=round(sum(costs), 9) if costs else None,
        )

    def since(self, earlier: "Usage") -> "Usage":
        """Return how much this running total has grown since `earlier`, or all if it was reset."""
        if self.input_tokens < earlier.input_tokens:
            return self
        return Usage(
            input_tokens=self.input_tokens - earlier.input_tokens,
            output_tokens=self.output_tokens - earlier.output_tokens,
            cached_input_tokens=self.cached_input_tokens - earlier.cached_input_tokens,
            cost_usd=self.cost_usd and round(self.cost_usd - (earlier.cost_usd or 0), 9),
        )


@attrs.frozen(kw_only=True)
class Price:
    """US dollars for a million tokens."""

    input: float = attrs.field(validator=ge(0))
    output: float = attrs.field(validator=ge(0))
    cached_input: float | None = attrs.field(default=None, validator=optional(ge(0)))

    def of(self, usage: Usage) -> float:
        cached_price = self.input if self.cached_input is None else self.cached_input
        return (
            (usage.input_tokens - usage.cached_input_tokens) * self.input
            + usage.cached_input_tokens * cached_price
            + usage.output_tokens * self.output
        ) / 1e6
