"""Running a step's calls concurrently, with the result that they would have had in order."""

import threading
from collections.abc import Callable, Sequence
from typing import TypeVar

T = TypeVar("T")


def run_all(jobs: Sequence[Callable[[], T]], limit: int, cancel: Callable[[], None]) -> list[T]:
    """Run the jobs. After one fails no more are started, but running ones finish."""
    if len(jobs) < 2 or limit < 2:
        return [job() for job in jobs]
    pending, lock = iter(enumerate(jobs)), threading.Lock()
    results: dict[int, T] = {}
    errors: dict[int, BaseException] = {}

    def work() -> None:
        while not errors:
            with lock:
                index, job = next(pending, (0, None))
            if job is None:
                return
            try:
                results[index] = job()
            except BaseException as error:  # noqa: BLE001 - raised again in the step's thread
                errors[index] = error

    # Daemons, as a request to a provider cannot be broken off and must not hold up the exit.
    threads = [threading.Thread(target=work, daemon=True) for _ in range(min(limit, len(jobs)))]
    try:
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()
    except KeyboardInterrupt:
        cancel()
        raise
    if errors:
        raise errors[min(errors)]
    return [results[index] for index in range(len(jobs))]
