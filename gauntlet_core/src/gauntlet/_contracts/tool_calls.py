"""What the judge is asked about a tool call, and what it answers."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal

import attrs

Access = Literal["none", "read", "write"]


@attrs.frozen(kw_only=True)
class Scope:
    """What an agent may read and change.

    With `write` access it may change `root` and the `writable` paths, but not the `protected` ones.
    Where paths nest, the innermost decides. It may also read the `readable` paths outside `root`.
    `vouched_tools` are globs for further tools that its profile allows. `step` is None in a
    person's own session. `confined` means that a sandbox keeps the agent's shell commands from
    the network, from keys and logins, and from writing outside the tree and the tool caches.
    """

    root: Path
    home: Path = attrs.Factory(Path.home)
    access: Access = "write"
    protected: tuple[Path, ...] = ()
    writable: tuple[Path, ...] = ()
    readable: tuple[Path, ...] = ()
    vouched_tools: tuple[str, ...] = ()
    confined: bool = False
    step: str | None = None
    profile: str | None = None


@attrs.frozen(kw_only=True)
class ToolCall:
    """A tool call to judge. `tool`, `input` and `id` are as the agent's CLI has them."""

    tool: str
    input: Mapping[str, Any]
    cwd: Path
    scope: Scope
    id: str | None = None


@attrs.frozen(kw_only=True)
class Verdict:
    """A rung's answer on a tool call.

    The agent reads the `reason` of a denial, so say what it should do instead. `rule` and
    `category` go to the audit log.
    """

    allow: bool
    reason: str
    rule: str | None = None
    category: str | None = None


@attrs.frozen(kw_only=True)
class Decision(Verdict):
    """The judge's final answer on a tool call.

    `source` says whether a rule, a model or neither decided. `outage` marks a call that was denied
    only because a rung was not working.
    """

    source: Literal["fast-path", "llm", "fail-closed"]
    outage: bool = False
