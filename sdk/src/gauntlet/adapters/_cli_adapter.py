"""What all adapters for an agent's command-line program have in common."""

import json
import os
import re
import shutil
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, ClassVar

import attrs

from gauntlet import Adapter, Command, GauntletError, ProcessResult, Turn, run_command

_QUERY_S = 30
# Most build tools fail if they cannot write their cache.
_CACHES = (
    *("~/.cache", "~/Library/Caches", "~/.npm", "~/go/pkg/mod", "~/.m2/repository"),
    *("~/.cargo/registry", "~/.cargo/git", "~/.gradle/caches", "~/.gradle/daemon"),
)


@attrs.frozen(kw_only=True)
class MockModelProfile:
    """How a profile talks to a scripted model, with no login of the user's.

    `keys` replace the profile's own. `shell_tool` is the tool by which that model runs a command,
    and `command_key` the key of its input that holds it.
    """

    keys: Mapping[str, Any]
    shell_tool: str
    command_key: str


@attrs.frozen(kw_only=True)
class CliAdapter(Adapter):
    """An adapter for a program that uses tools and prints a JSON object on each line.

    `tested_version` is what its `--version` should give.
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
            raise ValueError(f"'{key}' holds {setting}, which gets round the judge; remove it")

    def bypasses(self) -> Iterable[tuple[str, str]]:
        """Each key of the profile that would weaken the judge or a sandbox, with what it holds."""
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
        """What the program is usually called, wherever this profile finds it."""
        usual = attrs.fields(type(self)).executable.default
        return usual if isinstance(usual, str) else Path(self.executable).name

    def writable_folders(self, turn: Turn) -> list[str]:
        """The folders outside the worktree that the program's sandbox is to leave open."""
        closed = self.read_only_folders(turn)
        folders = [Path(name).expanduser() for name in self.writable]
        if turn.state_folder:
            folders.append(turn.state_folder)
        return [
            str(folder)
            for folder in folders
            if folder.is_absolute()
            and folder.is_dir()
            and not any(map(folder.resolve().is_relative_to, closed))
        ]

    def read_only_folders(self, turn: Turn) -> list[str]:
        """What the sandbox must close even inside a folder that it opens: the record of runs."""
        return [str(folder) for folder in turn.read_only if folder.is_dir()]

    def preflight(self, checkout: Path) -> None:
        self.program(checkout)

    def program(self, checkout: Path) -> str:
        """The executable: on PATH, or at a path from the top of the user's checkout."""
        name = self.executable
        wanted = checkout / Path(name).expanduser() if "/" in name else name
        if found := shutil.which(wanted, path=self.env.get("PATH")):
            return str(Path(found).absolute())
        raise GauntletError(
            f"the program {name} was not found; install it ({self.install_hint}), "
            "or set the profile's `executable`"
        )

    def query(self, checkout: Path, *args: str) -> ProcessResult:
        """Ask the program something that takes no model, such as its version."""
        argv, env = [self.program(checkout), *args], os.environ | self.env
        return run_command(Command(args=argv, cwd=checkout, env=env), timeout_s=_QUERY_S)

    def rehearsal(self, url: str, folder: Path) -> MockModelProfile | None:  # noqa: ARG002
        """For `doctor`'s proof of the gate, against a `ModelServer` at `url`. `folder` is empty."""
        return None

    def interactive(self, checkout: Path, prompt: str, hook: str) -> list[str] | None:  # noqa: ARG002
        """The argv of a person's session that runs the shell command `hook` before each tool."""
        return None

    def environment(self, turn: Turn, base: Mapping[str, str]) -> dict[str, str]:
        """`base` and the profile's `env`, with the way to the judge left open."""
        own = {name: value for name, value in turn.env.items() if name.startswith("GAUNTLET_")}
        env = {**base, **self.env, **own}
        direct = [env.get("no_proxy") or env.get("NO_PROXY"), "127.0.0.1"]
        return env | dict.fromkeys(("no_proxy", "NO_PROXY"), ",".join(filter(None, direct)))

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
        """Run the program and pass on each JSON object that it prints."""

        def parse(line: str) -> None:
            try:
                event = json.loads(line)
            except (ValueError, RecursionError):
                return
            if isinstance(event, dict):
                on_event(event)

        return turn.spawn(command, stdin=stdin, env=env, on_stdout=parse, logged=logged)
