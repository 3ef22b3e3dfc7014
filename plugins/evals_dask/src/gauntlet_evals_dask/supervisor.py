"""Runs a trial on a worker, in a process that can be stopped, as a task's thread cannot be."""

import pickle
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import Any

from gauntlet import GauntletError

_POLL_S = 0.5


def supervise(work: Any, job: Any) -> Any:
    """Return the job's result. Meanwhile, tell the scheduler of its progress."""
    from distributed import get_client, get_worker

    worker, client, topic = get_worker(), get_client(), f"gauntlet/{work.name(job)}"
    task = worker.state.tasks[worker.get_current_task()]
    earlier = [entry for _, entry in client.get_events(topic)]
    reported: Any = {}

    def report() -> None:
        nonlocal reported
        # The trial may be in the middle of making the folders that this reads.
        with suppress(GauntletError, OSError):
            if (progress := work.progress(job)) != reported:
                client.log_event(topic, progress)
                reported = progress

    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "job")
        file.write_bytes(pickle.dumps((work, job, earlier)))
        command = [sys.executable, "-P", "-m", "gauntlet_evals_dask.trial", str(file)]
        # Leaving this block closes the pipe, which stops the trial. So does this worker's death.
        with subprocess.Popen(command, stdin=subprocess.PIPE) as trial:
            # Dask cancels the tasks of a client that has gone, for whatever reason.
            while trial.poll() is None and task.state != "cancelled":
                with suppress(subprocess.TimeoutExpired):
                    trial.wait(_POLL_S)
                report()
        report()
        if trial.returncode:
            raise RuntimeError(f"a trial exited with {trial.returncode}; see the worker's log")
        return pickle.loads(file.read_bytes())
