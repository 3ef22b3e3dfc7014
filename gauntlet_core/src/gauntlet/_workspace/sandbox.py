"""What stands between a run and its executor, and decides what agents' code may do."""

import subprocess
from collections.abc import Collection, Mapping, Sequence
from contextlib import AbstractContextManager
from pathlib import Path

from gauntlet._contracts.policy import Policy
from gauntlet._workspace.executor import Command, Executor


class Sandbox(Executor):
    """Completes each command's policy, and hands the command to an `executor`.

    This base class adds nothing. `summary` tells the user whether commands are confined, and how.
    """

    def __init__(self, executor: Executor, name: str) -> None:
        self.executor = executor
        self.confines = executor.confines
        self.summary = f"the executor is `{name}`"

    def preflight(self) -> None:
        self.executor.preflight()

    def start(self, command: Command) -> AbstractContextManager["subprocess.Popen[bytes]"]:
        return self.executor.start(command)

    def limits(self, policy: Policy, tree: Path) -> Policy | None:  # noqa: ARG002
        """Return the whole policy for a command in `tree` that asks for `policy`, if it has one."""
        return None

    def variables(self, tree: Path) -> Mapping[str, str]:  # noqa: ARG002
        """Return variables to add for every command and agent in `tree`, such as for caches."""
        return {}

    def withheld(self, env: Mapping[str, str]) -> Collection[str]:  # noqa: ARG002
        """Return the names in `env` that agents' code is not to see."""
        return ()

    def environment(self, env: Mapping[str, str], policy: Policy, tree: Path) -> dict[str, str]:  # noqa: ARG002
        """Return `env` as a command in `tree` gets it under `policy`, which `limits` gave."""
        withheld = self.withheld(env)
        return {name: value for name, value in env.items() if name not in withheld}

    def git_settings(self) -> Mapping[str, str]:
        """Return settings for each git command that Gauntlet runs in a run's trees."""
        return {}

    def explain(self, command: Command, output: Sequence[str]) -> str | None:  # noqa: ARG002
        """Return `the cause; the remedy`, if the limits are the likely cause of a failure."""
        return None
