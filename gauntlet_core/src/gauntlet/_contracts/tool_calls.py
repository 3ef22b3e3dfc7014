"""What the judge is asked about a tool call, and what it answers."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal

import attrs

Access = Literal["none", "read", "write"]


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
