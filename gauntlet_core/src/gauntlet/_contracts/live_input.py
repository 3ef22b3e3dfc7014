"""The input of a command that is answered while it runs."""

import os


class LiveInput:
    """Standard input that stays open, for a two-way conversation through `Turn.spawn`.

    Call `write` and `close` before the command starts, or from `on_stdout`. Neither blocks. After
    `close`, the command has a few seconds to exit. If a time limit is reached, it is first sent
    `on_timeout`, such as a request to cancel, and has a moment to answer.
    """

    def __init__(self) -> None:
        self.on_timeout: str = ""
        self.is_closed: bool = False
        self._unsent = bytearray()

    def write(self, text: str) -> None:
        """Send `text` as soon as the command reads."""
        self._unsent += text.encode(errors="replace")

    def close(self) -> None:
        """End the input, once all that was written is sent."""
        self.is_closed = True

    def _send_to(self, descriptor: int) -> bool:
        """Write what the pipe takes without blocking, and return whether the input has ended."""
        os.set_blocking(descriptor, False)
        try:
            while self._unsent:
                del self._unsent[: os.write(descriptor, self._unsent)]
        except BlockingIOError:
            return False
        except BrokenPipeError:
            self._unsent.clear()
        return self.is_closed
