"""Supervised child processes: output streamed by line, and a time-out that ends the whole tree."""

import subprocess
import tempfile
import uuid
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

import attrs

from gauntlet._errors import GauntletError
from gauntlet._workspace import posix
from gauntlet._workspace.deadline import Deadline

MAX_LINE_BYTES = 16 * 1024 * 1024
TAIL_LINES = 200
_TAIL_LINE_CHARS = 1000

OnLine = Callable[[str], None]


@attrs.frozen
class ProcessResult:
    """`exit_code` is None after a time-out. `tail` is the last 200 lines that went to the log."""

    exit_code: int | None
    tail: tuple[str, ...]

    @property
    def timed_out(self) -> bool:
        return self.exit_code is None


class _Lines:
    """Cuts a stream into lines. An endless line arrives in pieces, so memory stays bounded."""

    def __init__(self, on_line: OnLine) -> None:
        self._on_line = on_line
        self._pending = bytearray()

    def feed(self, chunk: bytes) -> None:
        *complete, rest = chunk.split(b"\n")
        for piece in complete:
            self._pending += piece
            self._emit()
        self._pending += rest
        if len(self._pending) > MAX_LINE_BYTES:
            self._emit()

    def close(self) -> None:
        if self._pending:
            self._emit()

    def _emit(self) -> None:
        line, self._pending = self._pending.decode(errors="replace"), bytearray()
        self._on_line(line.removesuffix("\r"))


def run_process(
    command: str | Sequence[str],
    *,
    cwd: Path,
    env: Mapping[str, str],
    stdin: str = "",
    deadline: Deadline,
    silence: Deadline | None = None,
    on_stdout: OnLine | None = None,
    log: OnLine = lambda _: None,
) -> ProcessResult:
    """Run a command to its end, and with it whatever it left running.

    A string goes through the shell. Stderr goes to `log`, and so does stdout unless `on_stdout`
    takes it. Any output restarts the deadline `silence`.
    """
    tail: deque[str] = deque(maxlen=TAIL_LINES)

    def keep(line: str) -> None:
        tail.append(line if len(line) <= _TAIL_LINE_CHARS else _shortened(line))
        log(line)

    if isinstance(command, str) and on_stdout is None:
        # Only one pipe keeps the order in which the two streams were written.
        command = f"exec 2>&1; {command}"
    streams = _Lines(on_stdout or keep), _Lines(keep)
    tag = uuid.uuid4().hex
    process = _start(command, cwd, posix.tagged(env, tag), stdin)
    silence = silence or Deadline(None)
    silence.restart()
    exit_code = None
    with process:
        try:
            exit_code = _pump(process, streams, deadline, silence)
        finally:
            posix.end_tagged(tag, process.pid if exit_code is None else None)
            posix.kill_group(process.pid)
        if exit_code is None:
            _pump(process, streams, Deadline(1), Deadline(None))
    for stream in streams:
        stream.close()
    return ProcessResult(exit_code, tuple(tail))


def _shortened(line: str) -> str:
    """Cut between words, as half of a secret would no longer be recognised as one."""
    return line[:_TAIL_LINE_CHARS].rpartition(" ")[0] + " …"


def _start(
    command: str | Sequence[str], cwd: Path, env: Mapping[str, str], stdin: str
) -> subprocess.Popen[bytes]:
    # A file, unlike a pipe, cannot block on a child that does not read.
    with tempfile.TemporaryFile() as file:
        file.write(stdin.encode(errors="replace"))
        file.seek(0)
        try:
            return posix.spawn(command, cwd, env, file)
        except OSError as error:
            raise GauntletError(f"cannot start {error.filename}: {error.strerror}") from None


def _pump(
    process: subprocess.Popen[bytes],
    streams: tuple[_Lines, _Lines],
    deadline: Deadline,
    silence: Deadline,
) -> int | None:
    """Pass output on until the process exits or a deadline comes; return the exit code."""
    for is_stderr, chunk in posix.read_pipes(process):
        if chunk:
            streams[is_stderr].feed(chunk)
            silence.restart()
        if deadline.has_passed() or silence.has_passed():
            return None
    # It may run on after closing its pipes.
    while not deadline.has_passed() and not silence.has_passed():
        with suppress(subprocess.TimeoutExpired):
            return process.wait(0.05)
    return None
