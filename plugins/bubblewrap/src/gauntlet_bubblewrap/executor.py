"""Starting a command in namespaces of its own."""

import os
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path

from gauntlet import Command, Config, GauntletError, HostExecutor, Policy, one_line
from gauntlet_bubblewrap.mounts import mount_arguments

_ISOLATION = (
    *("--unshare-user", "--unshare-pid", "--unshare-ipc"),
    # Without this, root keeps its capabilities, and could undo the mounts.
    *("--cap-drop", "ALL"),
    # The first follows the thread that starts bwrap, so that thread must also wait for it.
    *("--die-with-parent", "--new-session"),
)
_APPARMOR_RULE = Path("/proc/sys/kernel/apparmor_restrict_unprivileged_userns")
_CONTAINER_MARKS = (Path("/.dockerenv"), Path("/run/.containerenv"))


class Bubblewrap(HostExecutor):
    """A command with no policy runs on the host."""

    confines = True

    def __init__(self, _: Config) -> None:
        self._program = shutil.which("bwrap") or "bwrap"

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
        options = _options(command, command.policy)
        with tempfile.TemporaryFile() as status:
            reporting = ("--json-status-fd", str(status.fileno()))
            with subprocess.Popen(
                [self._program, *reporting, *options, "--", *command.argv],
                env={**command.env, "TMPDIR": "/tmp"},
                stdin=command.stdin or subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                pass_fds=[status.fileno()],
                start_new_session=True,
            ) as process:
                try:
                    yield process
                finally:
                    # The namespace ends with bwrap, and with it every process in it.
                    process.kill()
            status.seek(0)
            # bwrap exits 1 for its own errors too, but reports a code only for a command that ran.
            if process.returncode == 1 and b'"exit-code"' not in status.read():
                cause = self._error_with(options) or f"{command.argv[0]} cannot be started in it"
                raise GauntletError(f"the command could not run in the sandbox: {cause}")

    @cached_property
    def _problem(self) -> str | None:
        if not os.path.isabs(self._program):  # noqa: PTH117 - it is a name if it was not found
            return "bubblewrap is not installed; install it, as with `apt install bubblewrap`"
        policy = Policy(writable=())
        error = self._error_with(_options(Command(args="", cwd=Path("/"), env={}), policy))
        return error and f"bubblewrap cannot confine commands here ({error}); {self._remedy()}"

    def _error_with(self, options: list[str]) -> str | None:
        """Return what bwrap says if it cannot run even an empty command with these options."""
        argv = [self._program, *options, "--", "/bin/sh", "-c", ""]
        try:
            done = subprocess.run(argv, env={}, capture_output=True, check=False)
        except OSError as error:
            return error.strerror
        if done.returncode == 0:
            return None
        return one_line(os.fsdecode(done.stderr), 200) or f"it exited {done.returncode}"

    def _remedy(self) -> str:
        with suppress(OSError):
            if _APPARMOR_RULE.read_text().strip() == "1":
                return (
                    f"add an AppArmor profile that grants `userns` to {self._program}, or set the "
                    f"sysctl kernel.{_APPARMOR_RULE.name} to 0"
                )
        if any(mark.exists() for mark in _CONTAINER_MARKS):
            return (
                "start the container with `--security-opt` set to each of seccomp=unconfined, "
                "apparmor=unconfined and systempaths=unconfined, or rely on the container itself"
            )
        return (
            "allow unprivileged user namespaces: on Ubuntu with an AppArmor profile for bwrap, and "
            "in Docker with `--security-opt`"
        )


def _options(command: Command, policy: Policy) -> list[str]:
    network = () if policy.network else ("--unshare-net",)
    folder = ("--chdir", str(command.cwd.resolve()))
    return [*_ISOLATION, *network, *mount_arguments(command, policy), *folder]
