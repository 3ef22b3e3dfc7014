"""A pool that runs trials on a Dask cluster. If a worker dies, Dask reschedules its task."""

import re
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import Executor, Future
from contextlib import contextmanager
from typing import Any

from gauntlet import GauntletError, one_line
from gauntlet_evals_dask.supervisor import supervise


class _Cluster:
    def __init__(self, executor: Executor, jobs: int) -> None:
        self.jobs = jobs
        self._executor = executor

    def submit(self, work: Callable[[Any], Any], job: Any, /) -> Future[Any]:
        with warnings.catch_warnings():
            # A job contains a repository, so it is expected to be large.
            warnings.filterwarnings("ignore", "Sending large graph")
            return self._executor.submit(supervise, work, job)


@contextmanager
def dask_pool(address: str, jobs: int | None) -> Iterator[_Cluster]:
    """Connect to the scheduler at `address`. Dask's own config decides whether TLS is required."""
    if not re.fullmatch(r"dask://[^/@]+:\d+", address):
        raise GauntletError("name the scheduler as dask://HOST:PORT")
    try:
        from distributed import Client, Security
    except ImportError:
        raise GauntletError(
            "Dask is not installed; install Gauntlet with its `dask` extra"
        ) from None
    scheme = "tls" if Security().require_encryption else "tcp"
    try:
        client = Client(address.replace("dask", scheme, 1), set_as_default=False)
    except (OSError, ValueError) as error:
        problem = f"no scheduler answers at {address} ({one_line(str(error), 120)})"
        raise GauntletError(f"{problem}; start one with `dask scheduler`") from None
    with client:
        jobs = jobs or sum(client.nthreads().values())
        if not jobs:
            raise GauntletError(f"{address} has no workers; start some, or pass --jobs to wait")
        yield _Cluster(client.get_executor(pure=False), jobs)
