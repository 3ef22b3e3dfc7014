"""The base class of the judge's rungs."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import ClassVar, Protocol, TypeVar

import attrs

from gauntlet._contracts.tool_calls import ToolCall, Verdict
from gauntlet._project.assets import Assets
from gauntlet._project.config import Config

T = TypeVar("T")


class Ask(Protocol):
    def __call__(self, call: ToolCall, profile: str, prompt: str, returns: type[T]) -> T:
        """Put a question about `call` to an agent that has no tools, within the judge's time."""


@attrs.frozen(kw_only=True)
class RungContext:
    """What a rung is given when it is created.

    During a run, `assets` are the copies from its start. `ask(call, profile, prompt, returns)` puts
    a question to a model. `explain(call)` returns how the rungs that use no model read a call.
    """

    config: Config
    assets: Assets
    ask: Ask
    explain: Callable[[ToolCall], list[str]]


class Rung:
    """Base class of the judge's rungs. Each rung may allow a tool call, deny it, or pass.

    A rung that asks a model names its agent `profile`. It is used only if the config has that
    profile, only for calls that no other rung decides, and not again for a call that it has
    allowed.
    """

    profile: ClassVar[str | None] = None

    def __init__(self, context: RungContext) -> None:
        self.context = context

    def judge(self, call: ToolCall) -> Verdict | None:
        """Return a verdict on `call`, or None for no opinion. An exception denies the call.

        This may be called from several threads at once.
        """
        raise NotImplementedError

    def explain(self, call: ToolCall) -> Iterable[str]:  # noqa: ARG002
        """Return lines on how the rung reads `call`, for `gauntlet judge check` and for a model."""
        return ()
