"""What a rung is asked, and what it may answer."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Literal, Protocol, TypeVar

import attrs

from gauntlet._agents.adapter import Access

if TYPE_CHECKING:
    from gauntlet._load.assets import Assets
    from gauntlet._load.config import Config

T = TypeVar("T")


@attrs.frozen(kw_only=True)
class Scope:
    """What an agent may touch.

    With `write` access it may change `root` and the `writable` paths, and not the `protected`
    ones; where they nest, the innermost decides. `readable` paths are outside `root` and meant for
    the agent to read. `vouched_tools` are globs for further tools that its profile may use. `step`
    is None for a person's own session.
    """

    root: Path
    home: Path = attrs.Factory(Path.home)
    access: Access = "write"
    protected: tuple[Path, ...] = ()
    writable: tuple[Path, ...] = ()
    readable: tuple[Path, ...] = ()
    vouched_tools: tuple[str, ...] = ()
    step: str | None = None
    profile: str | None = None


@attrs.frozen(kw_only=True)
class ToolCall:
    """A call that an agent wants to make, with the CLI's own tool name, input and `id` for it."""

    tool: str
    input: Mapping[str, Any]
    cwd: Path
    scope: Scope
    id: str | None = None


@attrs.frozen(kw_only=True)
class Verdict:
    """A rung's answer. The agent reads a denial's `reason`, so say what to do instead."""

    allow: bool
    reason: str
    rule: str | None = None
    category: str | None = None


@attrs.frozen(kw_only=True)
class Decision(Verdict):
    """The judge's answer. `outage` marks a denial for want of a working rung."""

    source: Literal["fast-path", "llm", "fail-closed"]
    outage: bool = False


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
