"""The base class of adapters, and the request that one is given."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import datetime
from pathlib import Path
from typing import Any, ClassVar, Literal

import attrs
from attrs.validators import gt, optional

from gauntlet._contracts.agent_events import AgentEvent
from gauntlet._contracts.gate import ToolGate
from gauntlet._contracts.live_input import LiveInput
from gauntlet._contracts.policy import Policy
from gauntlet._contracts.results import Check, ProcessResult
from gauntlet._contracts.tool_calls import Access
from gauntlet._contracts.usage import Price

Effort = Literal["minimal", "low", "medium", "high", "xhigh", "max"]
Fault = Literal["unavailable", "usage_limit", "session_lost", "timeout", "budget", "refused"]


class AgentError(Exception):
    """Raised by `Adapter.run` when a turn gives no reply.

    `fault` decides what happens next. `unavailable` is retried, and then the run parks.
    `usage_limit` parks it. `session_lost` starts a new conversation. `timeout`, `budget` and
    `refused` (a bad login, model or request) halt it. `retry_at` is when the provider expects to
    serve again.
    """

    def __init__(self, fault: Fault, message: str, *, retry_at: datetime | None = None) -> None:
        super().__init__(message)
        self.fault = fault
        self.retry_at = retry_at


@attrs.frozen(kw_only=True)
class Turn:
    """One request to an agent, which `Adapter.run` answers.

    The agent gets `prompt` and works in `cwd`, with the variables `env` and the rights `access`.
    With a `schema`, the reply must be JSON that matches it. With a `session`, the turn continues
    that conversation. Report what the agent does through `emit`. Put every tool call to `gate`,
    which is None only if the adapter uses no tools or the judge is off.

    `checkout` is the user's own working tree. `scratch` is a folder that lasts as long as the run.
    `withheld` has the API keys of other profiles, which `env` lacks; take from it only what this
    profile needs to log in. A sandbox must not let the agent write to the `read_only` folders.
    If the config has a sandbox, `policy` holds its limits, for the agent's own sandbox to apply.
    `confined` is whether they will hold, going by `Adapter.is_confined`.

    An `isolated` turn runs in a scratch tree, with no secrets but the profile's own login. It has
    an empty `state_folder` for the program's own files. Without `instruction_files`, the program
    must not load the repository's instructions for agents, such as AGENTS.md.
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
    instruction_files: bool = True
    scratch: Path
    env: Mapping[str, str] = attrs.field(repr=False)
    withheld: Mapping[str, str] = attrs.field(repr=False)
    gate: ToolGate | None
    emit: Callable[[AgentEvent], None]
    read_only: tuple[Path, ...] = ()
    policy: Policy | None = None
    confined: bool = False
    _command_variables: Callable[[Mapping[str, str]], dict[str, str | None]] = lambda _: {}
    _remaining_s: Callable[[], float]
    _spawn: Callable[..., ProcessResult]
    _warn: Callable[[str], None]
    _hide: Callable[[Mapping[str, str]], None] = lambda _: None

    @property
    def remaining_s(self) -> float:
        """The seconds that are left until the turn times out."""
        return max(self._remaining_s(), 0.001)

    def command_variables(self, env: Mapping[str, str]) -> dict[str, str | None]:
        """Return what `policy` changes for the commands of a program that has the variables `env`.

        A secret that they must not see maps to None. Any other entry is a value for them alone,
        such as the folder of a tool's cache. Without a `policy` there are none.
        """
        return self._command_variables(env)

    def warn(self, problem: str) -> None:
        """Tell the user, now and at the next gate, what hindered the agent and the remedy.

        `problem` follows the profile's name, as in "was denied the network; ...".
        """
        self._warn(problem)

    def hide(self, values: Mapping[str, str]) -> None:
        """Redact from now on those `values` whose names look secret, as if they were variables."""
        self._hide(values)

    def spawn(
        self,
        command: str | Sequence[str],
        *,
        stdin: str | LiveInput = "",
        env: Mapping[str, str] | None = None,
        on_stdout: Callable[[str], None] | None = None,
        logged: bool | Callable[[str], bool] = True,
        policy: Policy | None = None,
    ) -> ProcessResult:
        """Run a command in `cwd` within the turn's time limits, and return how it ended.

        It reads `stdin`, and has the variables `env`, by default the turn's. `on_stdout` is called
        with each line of its output. All that it prints is logged, except those lines if `logged`
        is false, or returns false for them. Give a `policy` for a command that the agent wrote.
        Raises `AgentError` if it times out, and `GauntletError` if it cannot start.
        """
        env = self.env if env is None else env
        return self._spawn(
            command, stdin=stdin, env=env, on_stdout=on_stdout, logged=logged, policy=policy
        )


@attrs.frozen(kw_only=True)
class Adapter:
    """Base class of adapters. An instance is an agent profile, and its fields are the config keys.

    Class attributes describe the adapter. `uses_tools` means that it can read and edit files.
    `harmless_tools` are allowed without asking the judge. `scripted` means that it uses no model.
    `ignored_keys` maps each key that is accepted but has no effect to the reason why.
    `fallback` names the profile that takes over at a usage limit or a lasting outage.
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
    fallback: str | None = None

    @property
    def kind(self) -> str:
        """The adapter's name, with the program if it can drive several, as in `acp:gemini`."""
        return self.adapter

    @property
    def partly_judged(self) -> bool:
        """Whether the agent may make calls without asking the judge.

        It then runs only where `is_confined`, is labelled, and must check such calls itself.
        """
        return False

    def check(self, access: Access, effort: Effort | None) -> Sequence[str]:  # noqa: ARG002
        """Return notices about using the profile with this `access` and `effort`.

        Raises `GauntletError` if it cannot be used that way.
        """
        return ()

    def credentials(self, env: Mapping[str, str]) -> Iterable[str]:  # noqa: ARG002
        """Return the names of its login variables in `env`. Other profiles do not get them."""
        return ()

    def login(self, env: Mapping[str, str]) -> Mapping[str, str]:
        """Return the variables, taken from `env`, that log it in when it has no other secrets."""
        return {name: env[name] for name in self.credentials(env) if name in env}

    def named_variables(self) -> Iterable[str]:
        """Return other variables that the profile names, such as the token of an MCP server."""
        return ()

    def files(self, checkout: Path) -> Iterable[Path]:  # noqa: ARG002
        """Return the paths in `checkout` that the profile needs wherever it runs."""
        return ()

    def vouched_tools(self) -> Iterable[str]:
        """Return globs for further tools that the user allows, such as those of an MCP server."""
        return ()

    def is_confined(self, access: Access, *, executor_confines: bool) -> bool:  # noqa: ARG002
        """Return whether its shell commands are held to `Turn.policy`.

        That takes a sandbox of its own, or an executor that confines what it spawns with a policy.
        """
        return False

    def opens_network(self) -> bool:
        """Return whether the profile lets its confined commands reach other machines."""
        return False

    def preflight(self, checkout: Path) -> None:
        """Raise `GauntletError` if this machine lacks something, such as a program or a key."""

    def diagnose(self, checkout: Path) -> Iterable[Check]:  # noqa: ARG002
        """Return further checks for `gauntlet doctor`, such as of the login. Call no model."""
        return ()

    def run(self, turn: Turn) -> str:
        """Run one turn and return the agent's final message, or raise `AgentError`."""
        raise NotImplementedError
