"""Turns the agents' different reports of usage into events."""

from contextlib import suppress

from acp import schema

from gauntlet import Metered, Turn, Usage
from gauntlet_acp.spec import Dialect


class Meter:
    def __init__(self, turn: Turn, dialect: Dialect) -> None:
        self._turn = turn
        self._dialect = dialect
        self._so_far = Usage()

    def on_reply(self, reported: schema.Usage | None) -> None:
        if reported and self._dialect.usage != "updates":
            usage = self._usage(reported)
            if self._dialect.usage == "process":
                usage, self._so_far = usage.since(self._so_far), usage
            self._turn.emit(Metered(usage))

    def on_message(self, chunk: schema.AgentMessageChunk) -> None:
        if self._dialect.usage == "updates" and "usage" in (chunk.field_meta or {}):
            with suppress(ValueError):
                reported = schema.Usage.model_validate((chunk.field_meta or {})["usage"])
                self._turn.emit(Metered(self._usage(reported)))

    def on_update(self, update: schema.UsageUpdate) -> None:
        """Its tokens are the size of the context. A cost of 0 means that the price is unknown."""
        if update.cost and update.cost.amount > 0 and update.cost.currency == "USD":
            self._turn.emit(Metered(Usage(cost_usd=update.cost.amount), cumulative=True))

    def _usage(self, reported: schema.Usage) -> Usage:
        read, written = reported.input_tokens, reported.output_tokens
        cached = reported.cached_read_tokens or 0
        if self._dialect.usage_in_parts:
            read += cached + (reported.cached_write_tokens or 0)
            written += reported.thought_tokens or 0
        return Usage(
            input_tokens=read, output_tokens=written, cached_input_tokens=min(cached, read)
        )
