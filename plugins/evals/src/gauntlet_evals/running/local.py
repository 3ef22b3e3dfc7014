"""The default executor: worker processes on this machine, which never outlive their caller."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import BrokenExecutor, Future, ProcessPoolExecutor
from contextlib import contextmanager, suppress
from multiprocessing.connection import Connection
from typing import Any

from gauntlet import interrupt_on_signals

_DEFAULT_JOBS = 2

_at_work = threading.Lock()


class _LocalPool:
    def __init__(self, jobs: int, lifeline: Connection) -> None:
        self.jobs = jobs
        self._lifeline = lifeline
        self.executor = self._new_executor()

    def submit(self, work: Callable[[Any], Any], job: Any, /) -> Future[Any]:
        try:
            return self.executor.submit(_interruptibly, work, job)
        except BrokenExecutor:
            self.executor = self._new_executor()
            return self.executor.submit(_interruptibly, work, job)

    def _new_executor(self) -> ProcessPoolExecutor:
        context = multiprocessing.get_context("spawn")
        return ProcessPoolExecutor(self.jobs, context, _start_worker, (self._lifeline,))


@contextmanager
def local_pool(_address: str, jobs: int | None) -> Iterator[_LocalPool]:
    lifeline, held = multiprocessing.Pipe(duplex=False)
    pool = _LocalPool(jobs or _DEFAULT_JOBS, lifeline)
    with lifeline, held:
        try:
            yield pool
        except BaseException:
            held.close()
            raise
        finally:
            pool.executor.shutdown(cancel_futures=True)


def _start_worker(lifeline: Connection) -> None:
    # The caller passes Ctrl-C on. Were it ignored here, agents' commands would inherit that.
    signal.signal(signal.SIGINT, lambda *_: None)
    threading.Thread(target=_end_with, args=(lifeline,), daemon=True).start()


def _end_with(lifeline: Connection) -> None:
    """Nothing is ever sent, so this wakes when the caller lets go or is killed."""
    with suppress(EOFError):
        lifeline.recv()
    os.kill(os.getpid(), signal.SIGTERM)
    with _at_work:
        os._exit(1)


def _interruptibly(work: Callable[[Any], Any], job: Any) -> Any:
    with _at_work, interrupt_on_signals():
        return work(job)
