"""The process of one trial. It replaces the job in its file with the result."""

import os
import pickle
import signal
import sys
import threading
from pathlib import Path

from gauntlet import interrupt_on_signals


def main(file: Path) -> None:
    work, job, earlier = pickle.loads(file.read_bytes())
    with interrupt_on_signals():
        threading.Thread(target=_stop_with_parent, daemon=True).start()
        file.write_bytes(pickle.dumps(work(job, earlier)))


def _stop_with_parent() -> None:
    """Nothing is ever sent, so the read returns when the parent closes the pipe or dies."""
    os.read(sys.stdin.fileno(), 1)
    os.kill(os.getpid(), signal.SIGTERM)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
