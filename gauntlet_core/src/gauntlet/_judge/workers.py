"""Threads that can be given up on.

The standard pool would wait at exit for a rung that hangs, and a new thread for each call would
cost as much as the decision itself.
"""

import queue
import threading
from collections.abc import Callable

Job = Callable[[], None]

_idle: queue.SimpleQueue[queue.SimpleQueue[Job]] = queue.SimpleQueue()


def start(job: Job) -> None:
    try:
        inbox = _idle.get_nowait()
    except queue.Empty:
        inbox = queue.SimpleQueue()
        threading.Thread(target=_work, args=(inbox,), daemon=True).start()
    inbox.put(job)


def _work(inbox: queue.SimpleQueue[Job]) -> None:
    while True:
        inbox.get()()
        _idle.put(inbox)
