"""The only writer of a run. It stores each event, applies it, and tells the listeners."""

import threading
from collections.abc import Callable, Sequence

from gauntlet import events
from gauntlet._contracts.errors import GauntletError
from gauntlet._record.redaction import Redactor
from gauntlet._record.run import Run

Listener = Callable[[Run, events.Event], None]


class Recorder:
    """Made only by the holder of the drive lock; safe to share between threads."""

    def __init__(self, run: Run, redactor: Redactor, listeners: Sequence[Listener]) -> None:
        self.run = run
        self.redactor = redactor
        self._listeners = listeners
        self._lock = threading.RLock()
        self._closed = False

    def close(self) -> None:
        """The drive lock is about to go, so a thread that is running late must not write."""
        with self._lock:
            self._closed = True

    def record(self, event: events.Event) -> None:
        with self._lock:
            if self._closed:
                raise GauntletError("the drive is over")
            self.run.journal.append(event)
            self.run.state.apply(event)
            self.announce(event)

    def announce(self, event: events.Event) -> None:
        with self._lock:
            for listener in self._listeners:
                listener(self.run, event)

    def warn(self, message: str) -> None:
        self.record(events.Warned(message=self.redactor.text(message)))

    def warn_once(self, message: str) -> None:
        if message not in self.run.state.warnings:
            self.warn(message)
