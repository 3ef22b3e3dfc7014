"""Preventing the machine from sleeping."""

import shutil
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager

# Each holds its lock while `cat` runs, and `cat` ends with the pipe, even after a kill -9.
_INHIBITORS = (
    ("caffeinate", "-i", "cat"),
    ("systemd-inhibit", "--what=idle", "--who=Gauntlet", "--why=A run is under way", "cat"),
)


@contextmanager
def keep_awake(*, enabled: bool) -> Iterator[None]:
    command = next((each for each in _INHIBITORS if enabled and shutil.which(each[0])), None)
    if command is None:
        yield
        return
    quiet = subprocess.DEVNULL
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=quiet, stderr=quiet) as inhibitor:
        try:
            yield
        finally:
            inhibitor.terminate()
