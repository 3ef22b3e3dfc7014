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
    """What a rung is made from. During a run, `assets` are those frozen at its start.

    `explain` gives the lines on a call of all the rungs that have no model.
    """

    config: Config
    assets: Assets
    ask: Ask
    explain: Callable[[ToolCall], list[str]]


class Rung:
    """Base of all rungs. `judge` may be called from several threads at once.

    A rung that consults a model names its agent `profile`. It is asked only about what no other
    rung decides, only if the config has that profile, and not again about a call that it allowed.
    """

    profile: ClassVar[str | None] = None

    def __init__(self, context: RungContext) -> None:
        self.context = context

    def judge(self, call: ToolCall) -> Verdict | None:
        """Allow, deny, or return None for no opinion. An exception denies the call."""
        raise NotImplementedError

    def explain(self, call: ToolCall) -> Iterable[str]:  # noqa: ARG002
        """How the rung reads the call, for `gauntlet judge check` and for a model rung."""
        return ()
