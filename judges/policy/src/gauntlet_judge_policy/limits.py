"""The limits that keep a decision fast. A call that exceeds one is denied."""

MAX_COMMAND_CHARS = 2_000_000
MAX_CODE_CHARS = 64_000  # A command without the bodies of its heredocs.
MAX_PUNCTUATION = 2_000  # Counts `|`, `<`, `(` and `)`. Parsing time is quadratic in these.
MAX_PARSING_SECONDS = 1  # CPU time. Only broken syntax comes near it.
MAX_PATH_CHARS = 4_096
MAX_DEPTH = 24
MAX_STEPS = 20_000  # Commands, words and paths, with loops and braces unrolled.


class TooComplex(Exception):
    """The call exceeds a limit. The message says which."""


def check_depth(depth: int) -> None:
    if depth > MAX_DEPTH:
        raise TooComplex(f"nests over {MAX_DEPTH} levels deep")


def check_code(code: str) -> None:
    check_size(len(code), MAX_CODE_CHARS)
    if sum(map(code.count, "|<()")) > MAX_PUNCTUATION:
        raise TooComplex(f"holds over {MAX_PUNCTUATION:,} pipes and brackets")


def check_size(size: int, limit: int) -> None:
    if size > limit:
        raise TooComplex(f"holds over {limit:,} characters")


class Budget:
    """The remaining steps and parsing time for one decision."""

    def __init__(self) -> None:
        self.parsing_seconds: float = MAX_PARSING_SECONDS
        self._left = MAX_STEPS

    def set_parsing_time(self, seconds: float) -> None:
        self.parsing_seconds = seconds
        if seconds <= 0:
            raise TooComplex(f"takes over {MAX_PARSING_SECONDS} s to parse")

    def spend(self, steps: int = 1) -> None:
        self._left -= steps
        if self._left < 0:
            raise TooComplex(f"unrolls to over {MAX_STEPS:,} commands, words and paths")

    def spend_on(self, text: str) -> None:
        """Spend steps in proportion to the length of `text`."""
        self.spend(1 + len(text) // 1_000)
