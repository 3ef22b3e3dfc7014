"""Starting a `gauntlet` command in the background."""

import subprocess
import sys
import threading
import time
from collections.abc import Callable, Sequence
from pathlib import Path

import attrs

from gauntlet import printable

_START_TIMEOUT_S = 40
_POLL_S = 0.03


@attrs.frozen
class DetachedCommand:
    """A command that was started in the background.

    `exit_code` is None if it is still running. `last_line` is the last line that it has printed.
    """

    pid: int
    exit_code: int | None
    last_line: str


def launch_detached(
    root: Path, arguments: Sequence[str], log: Path, until: Callable[[int], object]
) -> DetachedCommand:
    """Start `gauntlet ARGUMENTS` in the folder `root`, so that it outlives this process.

    Its output is appended to `log`. The call returns when the command has ended, when `until(pid)`
    returns a true value, or after 40 seconds.
    """
    log.parent.mkdir(parents=True, exist_ok=True)
    with log.open("ab") as output:
        start = output.tell()
        process = subprocess.Popen(
            [sys.executable, "-P", "-m", "gauntlet", *arguments],
            cwd=root,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            start_new_session=True,
        )
    reaper = threading.Thread(target=process.wait, daemon=True)
    reaper.start()
    deadline = time.monotonic() + _START_TIMEOUT_S
    while reaper.is_alive() and not until(process.pid) and time.monotonic() < deadline:
        reaper.join(_POLL_S)
    exit_code = process.returncode
    with log.open("rb") as output:
        output.seek(start)
        printed = printable(output.read().decode(errors="replace"))
    return DetachedCommand(process.pid, exit_code, printed.strip().rpartition("\n")[2])
