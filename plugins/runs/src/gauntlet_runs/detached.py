"""Starting a `gauntlet` command that outlives the process which asked for it."""

import subprocess
import sys
import threading
import time
from collections.abc import Callable, Sequence
from pathlib import Path

import attrs

from gauntlet import printable

_PATIENCE_S = 40
_POLL_S = 0.03


@attrs.frozen
class Launch:
    """`exit_code` is None while the command runs. `last_words` are its last line so far."""

    pid: int
    exit_code: int | None
    last_words: str


def launch(root: Path, words: Sequence[str], log: Path, until: Callable[[int], object]) -> Launch:
    """Wait until the command has ended or, by `until` given its pid, is well under way."""
    log.parent.mkdir(parents=True, exist_ok=True)
    with log.open("ab") as output:
        start = output.tell()
        process = subprocess.Popen(
            [sys.executable, "-P", "-m", "gauntlet", *words],
            cwd=root,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            start_new_session=True,
        )
    reaper = threading.Thread(target=process.wait, daemon=True)
    reaper.start()
    deadline = time.monotonic() + _PATIENCE_S
    while reaper.is_alive() and not until(process.pid) and time.monotonic() < deadline:
        reaper.join(_POLL_S)
    exit_code = process.returncode
    with log.open("rb") as output:
        output.seek(start)
        printed = printable(output.read().decode(errors="replace"))
    return Launch(process.pid, exit_code, printed.strip().rpartition("\n")[2])
