"""Starting a command under `sandbox-exec`."""

import os
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path

import attrs

from gauntlet import Command, Config, GauntletError, HostExecutor, Policy, one_line
from gauntlet_seatbelt.profile import profile

PROGRAM = "/usr/bin/sandbox-exec"
# What it exits with for a profile that it cannot read, and for one that it cannot apply.
_OWN_EXIT_CODES = (os.EX_DATAERR, os.EX_OSERR)


class Seatbelt(HostExecutor):
    """A command with no policy runs on the host."""

    confines = True

    def __init__(self, _: Config) -> None:
        pass

    def preflight(self) -> None:
        if self._problem:
            raise GauntletError(self._problem)

    @contextmanager
    def start(self, command: Command) -> Iterator["subprocess.Popen[bytes]"]:
        if command.policy is None:
            with super().start(command) as process:
                yield process
            return
        self.preflight()
        with tempfile.TemporaryDirectory(prefix="gauntlet-", ignore_cleanup_errors=True) as temp:
            writable = (*command.policy.writable, Path(temp))
            text = profile(attrs.evolve(command.policy, writable=writable))
            confined = attrs.evolve(
                command,
                args=[PROGRAM, "-p", text, "--", *command.argv],
                env={**command.env, "TMPDIR": temp},
            )
            with super().start(confined) as process:
                yield process
        if process.returncode in _OWN_EXIT_CODES and (error := _error_with(text)):
            raise GauntletError(f"the command could not run in the sandbox: {error}")

    @cached_property
    def _problem(self) -> str | None:
        error = _error_with(profile(Policy(writable=())))
        remedy = "run Gauntlet on macOS, and not inside another sandbox, such as an agent's"
        return error and f"sandbox-exec cannot confine commands here ({error}); {remedy}"


def _error_with(text: str) -> str | None:
    """Return what `sandbox-exec` says if it cannot run even an empty command with this profile."""
    argv = [PROGRAM, "-p", text, "--", "/bin/sh", "-c", ""]
    try:
        done = subprocess.run(argv, env={}, capture_output=True, check=False)
    except OSError as error:
        return error.strerror
    if done.returncode == 0:
        return None
    return one_line(os.fsdecode(done.stderr), 200) or f"it exited {done.returncode}"
