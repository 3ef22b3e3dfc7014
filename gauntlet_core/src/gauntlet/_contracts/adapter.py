"""What an adapter is: it turns one request into normalised events, and a reply or a typed error."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import datetime
from pathlib import Path
from typing import Any, ClassVar, Literal

import attrs
from attrs.validators import gt, optional

from gauntlet._contracts.agent_events import AgentEvent
from gauntlet._contracts.gate import ToolGate
from gauntlet._contracts.results import Check, ProcessResult
from gauntlet._contracts.tool_calls import Access
from gauntlet._contracts.usage import Price

Effort = Literal["minimal", "low", "medium", "high", "xhigh", "max"]
Fault = Literal["unavailable", "usage_limit", "session_lost", "timeout", "budget", "refused"]


class AgentError(Exception):
    """A turn that gave no reply. `fault` decides what the kernel does next.

    `unavailable` is retried and then parks; `usage_limit` parks; `session_lost` starts a new
    conversation; `timeout`, `budget` and `refused` (a bad login, model or request) halt.
    `retry_at` is when the provider expects to serve again.
    """

    def __init__(self, fault: Fault, message: str, *, retry_at: datetime | None = None) -> None:
        super().__init__(message)
        self.fault = fault
        self.retry_at = retry_at


@attrs.frozen(kw_only=True)
class Turn:
    """One request to an agent.

    With a `schema`, the reply must be JSON that fits it. With a `session`, the turn continues that
    conversation. Every tool call must pass `gate`, which is None only if the adapter uses no
    tools or the user turned the judge off. `scratch` is a folder that lasts as long as the run.
    `withheld` holds what `env` lacks: the keys of other roles. Take from it only what the profile
    cannot log in without. An `isolated` turn has a scratch tree as `cwd`, and of secrets only
    the profile's own login. It keeps the user's HOME, and has an empty `state_folder` for the
    program's own files. A sandbox must keep the `read_only` folders closed to writes.
    """

    prompt: str
    schema: dict[str, Any] | None
    session: str | None
    access: Access
    effort: Effort | None
    budget_usd: float | None
    step: str
    key: str
    checkout: Path
    cwd: Path
    isolated: bool
    state_folder: Path | None = None
    scratch: Path
    env: Mapping[str, str] = attrs.field(repr=False)
    withheld: Mapping[str, str] = attrs.field(repr=False)
    gate: ToolGate | None
    emit: Callable[[AgentEvent], None]
    read_only: tuple[Path, ...] = ()
    _remaining_s: Callable[[], float]
    _spawn: Callable[..., ProcessResult]
    _warn: Callable[[str], None]

    @property
    def remaining_s(self) -> float:
        return max(self._remaining_s(), 0.001)

    def warn(self, problem: str) -> None:
        """Tell the person, now and at the next gate, what hindered the agent and the remedy.

        `problem` follows the profile's name, as in "was denied the network; ...".
        """
        self._warn(problem)

    def spawn(
        self,
        command: str | Sequence[str],
        *,
        stdin: str = "",
        env: Mapping[str, str] | None = None,
        on_stdout: Callable[[str], None] | None = None,
        logged: bool = True,
    ) -> ProcessResult:
        """Run a child in the worktree within the turn's time, keeping all that it prints.

        Unless `logged`, what goes to `on_stdout` is not kept.
        """
        env = self.env if env is None else env
        return self._spawn(command, stdin=stdin, env=env, on_stdout=on_stdout, logged=logged)


@attrs.frozen(kw_only=True)
class Adapter:
    """Base of all adapters. An instance is an agent profile, and its fields are the profile's keys.

    Class attributes say what the adapter can do. `uses_tools`: it can read and edit the worktree.
    `harmless_tools` pass the judge unasked. `scripted`: no model is behind it. `ignored_keys` load
    with a notice that gives the reason.
    """

    uses_tools: ClassVar[bool] = False
    harmless_tools: ClassVar[frozenset[str]] = frozenset()
    scripted: ClassVar[bool] = False
    ignored_keys: ClassVar[Mapping[str, str]] = {}

    adapter: str
    model: str | None = None
    effort: Effort | None = None
    timeout_s: float = attrs.field(default=7200, validator=gt(0))
    step_timeout_s: float | None = attrs.field(default=None, validator=optional(gt(0)))
    agent_silent_timeout_s: float = attrs.field(default=900, validator=gt(0))
    max_turns: int | None = attrs.field(default=None, validator=optional(gt(0)))
    budget_usd: float | None = attrs.field(default=None, validator=optional(gt(0)))
    price: Price | None = None
    pass_env: list[str] = attrs.Factory(list)

    def check(self, access: Access, effort: Effort | None) -> Sequence[str]:  # noqa: ARG002
        """Raise `GauntletError` if the profile cannot be used so; return any notices."""
        return ()

    def credentials(self, env: Mapping[str, str]) -> Iterable[str]:  # noqa: ARG002
        """The variables that the profile logs in with, which other roles are not given."""
        return ()

    def login(self, env: Mapping[str, str]) -> Mapping[str, str]:
        """The variables with which the profile can log in when it has no other secrets."""
        return {name: env[name] for name in self.credentials(env) if name in env}

    def files(self, checkout: Path) -> Iterable[Path]:  # noqa: ARG002
        """The files and folders of the checkout that the profile needs wherever it runs."""
        return ()

    def vouched_tools(self) -> Iterable[str]:
        """Globs for tools that the judge's rules do not know, and the user has vouched for."""
        return ()

    def preflight(self, checkout: Path) -> None:
        """Raise `GauntletError` if this machine lacks something, such as a program or a key."""

    def diagnose(self, checkout: Path) -> Iterable[Check]:  # noqa: ARG002
        """What `doctor` is to say beyond `preflight`, such as of a login. No model is called."""
        return ()

    def run(self, turn: Turn) -> str:
        """Play one turn and return the agent's final message, or raise `AgentError`."""
        raise NotImplementedError
