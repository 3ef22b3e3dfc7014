"""The base class of adapters for agent CLIs."""

import json
import os
import re
import shutil
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, ClassVar

import attrs

from gauntlet import Adapter, Command, GauntletError, Policy, ProcessResult, Turn, run_command

_QUERY_TIMEOUT_S = 30
# Most build tools fail if they cannot write their cache.
_CACHES = (
    *("~/.cache", "~/Library/Caches", "~/.npm", "~/go/pkg/mod", "~/.m2/repository"),
    *("~/.cargo/registry", "~/.cargo/git", "~/.gradle/caches", "~/.gradle/daemon"),
)


@attrs.frozen(kw_only=True)
class MockModelProfile:
    """The settings that point a profile at a mock model server, so that it needs no login.

    Attributes:
        keys: Profile keys that override the profile's own.
        shell_tool: The name of the CLI's tool that runs a shell command.
        command_key: The key of that tool's input that holds the command.
    """

    keys: Mapping[str, Any]
    shell_tool: str
    command_key: str


@attrs.frozen(kw_only=True)
class CliAdapter(Adapter):
    """Base class of adapters for an agent CLI that uses tools and prints JSON lines.

    A subclass gives `executable` a default and implements `run`, usually with `exchange`.

    Attributes:
        tested_version: The CLI version that the adapter was tested with. `doctor` compares it
            with the output of `--version`.
        install_hint: How to install the CLI. It is shown when the CLI is missing.
        executable: A program on PATH, or a path relative to the checkout.
        base_flags: Extra arguments for every turn.
        env: Extra environment variables for the CLI.
        writable: Folders outside the worktree that commands may write. Defaults to the user's
            build caches, unless the config's sandbox gives commands caches of their own.

    Raises:
        ValueError: The profile has a setting that `bypasses` reports.
    """

    uses_tools: ClassVar[bool] = True
    tested_version: ClassVar[str | None] = None
    install_hint: ClassVar[str] = "see its documentation"
    ignored_keys: ClassVar[Mapping[str, str]] = {"watchdog_silence_s": "use agent_silent_timeout_s"}

    executable: str
    base_flags: list[str] = attrs.Factory(list)
    env: dict[str, str] = attrs.Factory(dict)
    writable: list[str] = attrs.Factory(lambda: list(_CACHES))

    def __attrs_post_init__(self) -> None:
        for key, setting in self.bypasses():
            raise ValueError(f"'{key}' holds {setting}, which bypasses the judge; remove it")

    def bypasses(self) -> Iterable[tuple[str, str]]:
        """Return (key, setting) for each profile setting that weakens the judge or a sandbox.

        Override this to reject such profiles when the config loads. By default there are none.
        """
        return ()

    @property
    def flag_words(self) -> list[str]:
        """`base_flags`, with each `--flag=value` as two words."""
        return [
            word
            for flag in self.base_flags
            for word in (flag.split("=", 1) if re.match(r"--?[\w-]+=", flag) else [flag])
        ]

    @property
    def program_name(self) -> str:
        """The CLI's usual name, such as `claude`, even if the profile sets another `executable`."""
        usual = attrs.fields(type(self)).executable.default
        return usual if isinstance(usual, str) else Path(self.executable).name

    def writable_folders(self, turn: Turn) -> list[str]:
        """Return the folders outside the worktree that the CLI's sandbox must make writable.

        These are `writable`, the state folder of `turn`, and what its policy opens. A folder is
        left out if it is missing, relative, or inside one of the `read_only_folders`.
        """
        closed = self.read_only_folders(turn)
        is_default = self.writable == list(_CACHES)
        has_own_caches = turn.command_variables(turn.env).get("XDG_CACHE_HOME")
        names = [] if is_default and has_own_caches else self.writable
        folders = [Path(name).expanduser() for name in names]
        if turn.policy:
            folders += (path for path in turn.policy.writable if path != turn.cwd)
        if turn.state_folder:
            folders.append(turn.state_folder)
        return [
            str(folder)
            for folder in dict.fromkeys(folders)
            if folder.is_absolute()
            and folder.is_dir()
            and not any(map(folder.resolve().is_relative_to, closed))
        ]

    def read_only_folders(self, turn: Turn) -> list[str]:
        """Return the folders that must stay read-only in `turn`, even inside a writable folder.

        They hold the run records. Only folders that exist are returned.
        """
        return [str(folder) for folder in turn.read_only if folder.is_dir()]

    def limits(self, turn: Turn) -> Policy | None:
        """Return the policy of `turn` with the profile's folders, or None if it has no policy.

        The tree is writable only in a writing turn. Each path exists, is resolved, and is in only
        one of the lists.
        """
        if turn.policy is None:
            return None
        rules = dict(turn.policy.rules())
        for folder in (Path(name).resolve() for name in self.writable_folders(turn)):
            if rules.get(folder) != "hidden":
                rules[folder] = "writable"
        rules[turn.cwd.resolve()] = "writable" if turn.access == "write" else "readable"
        rules |= {Path(name).resolve(): "readable" for name in self.read_only_folders(turn)}
        writable, readable, hidden = (
            tuple(path for path in rules if rules[path] == kind and os.access(path, os.F_OK))
            for kind in ("writable", "readable", "hidden")
        )
        return attrs.evolve(turn.policy, writable=writable, readable=readable, hidden=hidden)

    def preflight(self, checkout: Path) -> None:
        """Raise `GauntletError` if `program` cannot find the CLI for `checkout`."""
        self.program(checkout)

    def program(self, checkout: Path) -> str:
        """Return the absolute path of the CLI. A relative `executable` starts at `checkout`.

        Raises:
            GauntletError: The CLI was not found.
        """
        name = self.executable
        wanted = checkout / Path(name).expanduser() if "/" in name else name
        if found := shutil.which(wanted, path=self.env.get("PATH")):
            return str(Path(found).absolute())
        raise GauntletError(
            f"the program {name} was not found; install it ({self.install_hint}), "
            "or set the profile's `executable`"
        )

    def query(self, checkout: Path, *args: str) -> ProcessResult:
        """Run the CLI with `args` in `checkout`, and return its exit code and last output lines.

        Use it for quick commands that call no model, such as `--version`. The timeout is 30 s.

        Raises:
            GauntletError: The CLI was not found.
        """
        argv, env = [self.program(checkout), *args], os.environ | self.env
        return run_command(Command(args=argv, cwd=checkout, env=env), timeout_s=_QUERY_TIMEOUT_S)

    def rehearsal(self, url: str, folder: Path) -> MockModelProfile | None:  # noqa: ARG002
        """Return the settings for a mock model, or None if the adapter does not support one.

        `doctor` uses them to test that the judge really blocks a tool call.

        Args:
            url: The address of a `gauntlet.scripted_model.ModelServer`.
            folder: An empty folder to use as the CLI's config folder.
        """
        return None

    def interactive(self, checkout: Path, prompt: str, hook: str) -> list[str] | None:  # noqa: ARG002
        """Return the command for an interactive session, or None if the adapter has none.

        Args:
            checkout: The user's checkout.
            prompt: The first message of the session.
            hook: A shell command that the CLI must run before each tool call.
        """
        return None

    def environment(self, turn: Turn, base: Mapping[str, str]) -> dict[str, str]:
        """Return the CLI's environment: `base`, then `env`, then the `GAUNTLET_*` of `turn`.

        127.0.0.1 is added to `no_proxy`, so that hooks reach the judge directly.
        """
        own = {name: value for name, value in turn.env.items() if name.startswith("GAUNTLET_")}
        env = {**base, **self.env, **own}
        direct = [env.get("no_proxy") or env.get("NO_PROXY"), "127.0.0.1"]
        return env | dict.fromkeys(("no_proxy", "NO_PROXY"), ",".join(filter(None, direct)))

    def split_environment(
        self, turn: Turn, env: Mapping[str, str]
    ) -> tuple[dict[str, str], dict[str, str | None]]:
        """Return `env` as the CLI is to get it, and the `Turn.command_variables` for its commands.

        The CLI starts MCP servers and login helpers outside its sandbox. They keep the user's own
        settings, so that they load nothing from the tree, or from caches that agents can write.
        """
        changes, own = turn.command_variables(env), dict(env)
        for name, value in changes.items():
            if value is not None and name in own and own[name] == turn.env.get(name):
                del own[name]
                own |= {name: os.environ[name]} if name in os.environ else {}
        if turn.policy:
            # With these two, no shell reads the user's start-up files, which may export secrets.
            own |= {"SHLVL": "1", "ZDOTDIR": str(turn.scratch)}
        return own, changes

    def exchange(
        self,
        turn: Turn,
        command: Sequence[str],
        env: Mapping[str, str],
        stdin: str,
        on_event: Callable[[Mapping[str, Any]], None],
        *,
        logged: bool = True,
    ) -> ProcessResult:
        """Run the CLI until it exits, and return its exit code and last output lines.

        Args:
            turn: The current turn, whose limits apply.
            command: The program and its arguments.
            env: The whole environment, usually from `environment`.
            stdin: The text to send to standard input.
            on_event: Called with each output line that is a JSON object. If it raises, the process
                is stopped and the exception propagates.
            logged: Whether the output is written to the turn's log.

        Raises:
            AgentError: The turn exceeded a limit, such as its timeout.
        """

        def parse(line: str) -> None:
            try:
                event = json.loads(line)
            except (ValueError, RecursionError):
                return
            if isinstance(event, dict):
                on_event(event)

        return turn.spawn(command, stdin=stdin, env=env, on_stdout=parse, logged=logged)
