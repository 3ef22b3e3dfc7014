"""The one way to start a process for a run."""

import subprocess
import uuid
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import IO

import attrs

from gauntlet._contracts.errors import GauntletError
from gauntlet._contracts.policy import Policy
from gauntlet._workspace import posix


@attrs.frozen(kw_only=True)
class Command:
    """A command to start in the folder `cwd`, with exactly the variables `env`.

    `args` is a list of arguments, or a string for `/bin/sh`. `stdin` is a file to read; without
    one, the process gets a pipe. `policy` is None for a command that is the user's own, and for
    an agent's CLI that has its own sandbox.
    """

    args: str | Sequence[str]
    cwd: Path
    env: Mapping[str, str] = attrs.field(repr=False)
    stdin: IO[bytes] | None = None
    policy: Policy | None = None

    @property
    def argv(self) -> list[str]:
        """The list of arguments, which for a string begins with the shell."""
        if isinstance(self.args, str):
            return posix.shell_arguments(self.args, self.env)
        return list(self.args)


class Executor:
    """Base of all executors. One that confines commands can wrap `HostExecutor`.

    `confines` says that it enforces each command's `Policy`.
    """

    confines: bool = False

    def preflight(self) -> None:
        """Raise `GauntletError`, with the cause and the remedy, if it cannot work here."""

    def start(self, command: Command) -> AbstractContextManager["subprocess.Popen[bytes]"]:
        """Start `command`, and return a context manager that gives its process.

        The process has pipes for its output and its errors. When the context ends, so do the
        process and everything that it has started. Raises `GauntletError` if it cannot start.
        """
        raise NotImplementedError


class HostExecutor(Executor):
    """Runs a command with all of the user's rights, whatever its policy says."""

    @contextmanager
    def start(self, command: Command) -> Iterator["subprocess.Popen[bytes]"]:
        tag, older = uuid.uuid4().hex, posix.all_pids()
        command = attrs.evolve(command, env=posix.tagged(command.env, tag))
        try:
            process = subprocess.Popen(
                command.argv,
                cwd=command.cwd,
                env=command.env,
                stdin=command.stdin or subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                start_new_session=True,
            )
        except OSError as error:
            raise GauntletError(f"cannot start {error.filename}: {error.strerror}") from None
        with process:
            try:
                yield process
            finally:
                leader = process.pid if process.poll() is None else None
                posix.end_tagged(tag, leader, older=older)
                posix.kill_group(process.pid)
