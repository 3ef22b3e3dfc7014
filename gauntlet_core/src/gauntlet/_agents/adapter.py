"""What an adapter is: it turns one request into normalised events, and a reply or a typed error."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Literal

import attrs
from attrs.validators import ge, gt, optional

from gauntlet._workspace.deadline import Deadline
from gauntlet._workspace.process import OnLine, ProcessResult, run_process

if TYPE_CHECKING:
    from gauntlet._checks import Check
    from gauntlet._judge.gate import ToolGate

Access = Literal["none", "read", "write"]
Effort = Literal["minimal", "low", "medium", "high", "xhigh", "max"]
Fault = Literal["unavailable", "usage_limit", "session_lost", "timeout", "budget", "refused"]


@attrs.frozen(kw_only=True)
class Usage:
    """Input includes cached input, output includes reasoning. An unknown cost is None, never 0."""

    input_tokens: int = 0
    output_tokens: int = 0
    cached_input_tokens: int = 0
    cost_usd: float | None = None

    def __add__(self, other: Usage) -> Usage:
        costs = [usage.cost_usd for usage in (self, other) if usage.cost_usd is not None]
        return Usage(
            input_tokens=self.input_tokens + other.input_tokens,
            output_tokens=self.output_tokens + other.output_tokens,
            cached_input_tokens=self.cached_input_tokens + other.cached_input_tokens,
            cost_usd=round(sum(costs), 9) if costs else None,
        )

    def since(self, earlier: Usage) -> Usage:
        """The growth of a running total; all of it, if the count has started over."""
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


@attrs.frozen
class SessionStarted:
    """The id by which the conversation can be continued."""

    id: str


@attrs.frozen
class Message:
    """Something that the model said."""

    text: str


@attrs.frozen
class ToolUse:
    """A call that the model made."""

    tool: str
    input: dict[str, Any]


@attrs.frozen
class ToolResult:
    """A result that `ran` stops the step unless the gate allowed a call, of `call_id` if given."""

    output: str
    failed: bool = False
    ran: bool = True
    call_id: str | None = None


@attrs.frozen
class ToolDenied:
    """The judge refused a call. The kernel emits this; an adapter need not."""

    tool: str
    input: dict[str, Any]
    reason: str


@attrs.frozen
class Metered:
    """Usage of this turn or, if `cumulative`, of the whole conversation so far."""

    usage: Usage
    cumulative: bool = False


AgentEvent = SessionStarted | Message | ToolUse | ToolResult | ToolDenied | Metered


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
    program's own files.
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
    _deadline: Deadline
    _silence: Deadline
    _log: OnLine
    _on_env: Callable[[Mapping[str, str]], None]
    _warn: Callable[[str], None] = attrs.field(default=lambda _: None)

    @property
    def remaining_s(self) -> float:
        return max(self._deadline.remaining_s(), 0.001)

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
        on_stdout: OnLine | None = None,
        logged: bool = True,
    ) -> ProcessResult:
        """Run a child in the worktree within the turn's time, keeping all that it prints.

        Unless `logged`, what goes to `on_stdout` is not kept.
        """

        def log_and_pass_on(line: str) -> None:
            if logged:
                self._log(line)
            if on_stdout:
                on_stdout(line)

        self._on_env(env or {})
        result = run_process(
            command,
            cwd=self.cwd,
            env=self.env if env is None else env,
            stdin=stdin,
            deadline=self._deadline,
            silence=self._silence,
            on_stdout=log_and_pass_on if on_stdout else None,
            log=self._log,
        )
        if result.timed_out:
            if self._deadline.has_passed():
                problem = f"no reply within its timeout_s of {self._deadline.seconds:g}"
            else:
                problem = f"silent for its agent_silent_timeout_s of {self._silence.seconds:g}"
            raise AgentError("timeout", problem)
        return result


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
