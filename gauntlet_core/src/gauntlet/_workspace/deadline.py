"""A time limit that does not count the time for which the machine slept."""

import math
import time

# Whoever waits on a deadline looks at it many times a second, so a longer gap is a suspension.
_SUSPENSION_S = 3


class Deadline:
    """A limit of `seconds`, or none. Up to `credit_s` of the machine's sleep is not counted."""

    def __init__(self, seconds: float | None, credit_s: float = 0) -> None:
        self.seconds = seconds
        self._credit_s = credit_s
        self.restart()

    def restart(self) -> None:
        self._left_s = self.seconds or math.inf
        self._last_look = time.time()

    def remaining_s(self) -> float:
        now = time.time()
        gap_s, self._last_look = max(now - self._last_look, 0), now
        credited_s = min(gap_s, self._credit_s) if gap_s > _SUSPENSION_S else 0
        self._credit_s -= credited_s
        self._left_s -= gap_s - credited_s
        return self._left_s

    def peek(self) -> float | None:
        """The time left, if somebody is waiting on this deadline now."""
        return self._left_s if time.time() - self._last_look < _SUSPENSION_S else None

    def has_passed(self) -> bool:
        return self.remaining_s() <= 0
