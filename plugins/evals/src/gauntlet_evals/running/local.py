"""The default executor: local worker processes, which exit when their parent does."""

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

_busy = threading.Lock()


class _LocalPool:
    def __init__(self, jobs: int, pipe: Connection) -> None:
        self.jobs = jobs
        self._pipe = pipe
        self.executor = self._new_executor()

    def submit(self, work: Callable[[Any], Any], job: Any, /) -> Future[Any]:
        try:
            return self.executor.submit(_interruptibly, work, job)
        except BrokenExecutor:
            self.executor = self._new_executor()
            return self.executor.submit(_interruptibly, work, job)

    def _new_executor(self) -> ProcessPoolExecutor:
        context = multiprocessing.get_context("spawn")
        return ProcessPoolExecutor(self.jobs, context, _start_worker, (self._pipe,))


@contextmanager
def local_pool(_address: str, jobs: int | None) -> Iterator[_LocalPool]:
    pipe, write_end = multiprocessing.Pipe(duplex=False)
    pool = _LocalPool(jobs or _DEFAULT_JOBS, pipe)
    with pipe, write_end:
        try:
            yield pool
        except BaseException:
            write_end.close()
            raise
        finally:
            pool.executor.shutdown(cancel_futures=True)


def _start_worker(pipe: Connection) -> None:
    # The parent handles Ctrl-C. SIG_IGN is not used, as agents' commands would inherit it.
    signal.signal(signal.SIGINT, lambda *_: None)
    threading.Thread(target=_exit_with_parent, args=(pipe,), daemon=True).start()


def _exit_with_parent(pipe: Connection) -> None:
    """Exit when the parent closes the pipe or dies. Nothing is ever sent on the pipe."""
    with suppress(EOFError):
        pipe.recv()
    os.kill(os.getpid(), signal.SIGTERM)
    with _busy:
        os._exit(1)


def _interruptibly(work: Callable[[Any], Any], job: Any) -> Any:
    with _busy, interrupt_on_signals():
        return work(job)
