"""Running a command to its end, with its output read by line and with time limits."""

import subprocess
import tempfile
import threading
import time
from collections import deque
from collections.abc import Callable
from weakref import WeakSet

import attrs

from gauntlet._contracts.live_input import LiveInput
from gauntlet._contracts.results import ProcessResult
from gauntlet._workspace import posix
from gauntlet._workspace.deadline import Deadline
from gauntlet._workspace.executor import Command, Executor, HostExecutor

MAX_LINE_BYTES = 16 * 1024 * 1024
TAIL_LINES = 200
_TAIL_LINE_CHARS = 1000
_FIRST_PAUSE_S = 0.0001
_LONGEST_PAUSE_S = 0.05
_TIME_TO_CANCEL_S = 2
_TIME_TO_EXIT_S = 5

OnLine = Callable[[str], None]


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


class ProcessRunner:
    """Runs commands with an executor, and knows how long those under way may still take.

    A time limit gives back at most `suspend_credit_s` of the time for which the machine slept.
    """

    def __init__(self, executor: Executor, suspend_credit_s: float = 0) -> None:
        self._executor = executor
        self._suspend_credit_s = suspend_credit_s
        self._deadlines: WeakSet[Deadline] = WeakSet()
        self._lock = threading.Lock()

    def deadline(self, seconds: float | None) -> Deadline:
        deadline = Deadline(seconds, self._suspend_credit_s)
        with self._lock:
            self._deadlines.add(deadline)
        return deadline

    def time_left_s(self) -> float | None:
        """The least time that any deadline has left, or None if nothing is being waited for."""
        with self._lock:
            left = [deadline.peek() for deadline in self._deadlines]
        return min((seconds for seconds in left if seconds is not None), default=None)

    def run(
        self,
        command: Command,
        *,
        deadline: Deadline,
        stdin: str | LiveInput = "",
        silence_s: float | None = None,
        on_stdout: OnLine | None = None,
        log: OnLine = lambda _: None,
    ) -> ProcessResult:
        """Run a command until it exits, `deadline` passes, or it is silent for `silence_s`.

        Its errors go to `log`, and so does its output unless `on_stdout` takes that.
        """
        tail: deque[str] = deque(maxlen=TAIL_LINES)

        def keep(line: str) -> None:
            tail.append(line if len(line) <= _TAIL_LINE_CHARS else _shortened(line))
            log(line)

        if isinstance(command.args, str) and on_stdout is None:
            # Only one pipe keeps the order in which the two streams were written.
            command = attrs.evolve(command, args=f"exec 2>&1; {command.args}")
        streams = _Lines(on_stdout or keep), _Lines(keep)
        # A file, unlike a pipe, cannot block on a child that does not read.
        with tempfile.TemporaryFile() as file:
            if isinstance(stdin, str):
                file.write(stdin.encode(errors="replace"))
                file.seek(0)
                command = attrs.evolve(command, stdin=file)
            with self._executor.start(command) as process:
                silence = Deadline(silence_s, self._suspend_credit_s)
                if isinstance(stdin, str):
                    exit_code = _read_until_exit(process, streams, deadline, silence)
                else:
                    exit_code = _converse(process, streams, deadline, silence, stdin)
                if exit_code is None:
                    # What a command prints as it is ended often shows where it hung.
                    posix.end_process_tree(process.pid)
                    _read_until_exit(process, streams, Deadline(1), Deadline(None))
        for stream in streams:
            stream.close()
        return ProcessResult(exit_code, tuple(tail))


def run_command(
    command: Command, *, timeout_s: float | None = None, executor: Executor | None = None
) -> ProcessResult:
    """Run a command outside any run, by default on the host, and return how it ended.

    It is ended after `timeout_s`. Raises `GauntletError` if it cannot start.
    """
    return ProcessRunner(executor or HostExecutor()).run(command, deadline=Deadline(timeout_s))


def _shortened(line: str) -> str:
    """Cut between words, as half of a secret would no longer be recognised as one."""
    return line[:_TAIL_LINE_CHARS].rpartition(" ")[0] + " …"


def _converse(
    process: subprocess.Popen[bytes],
    streams: tuple[_Lines, _Lines],
    deadline: Deadline,
    silence: Deadline,
    stdin: LiveInput,
) -> int | None:
    """Pass input and output on; return the exit code, or None if a deadline came first."""

    def send() -> bool:
        if process.stdin and not process.stdin.closed and stdin._send_to(process.stdin.fileno()):
            process.stdin.close()
        return process.stdin is None or process.stdin.closed

    exit_code = _read_until_exit(process, streams, deadline, silence, is_done=send)
    if exit_code is not None:
        return exit_code
    timed_out = not stdin.is_closed
    if timed_out and stdin.on_timeout:
        stdin.write(stdin.on_timeout)
        _read_until_exit(
            process, streams, Deadline(_TIME_TO_CANCEL_S), Deadline(None), is_done=send
        )
    if stdin.is_closed:
        to_exit = Deadline(_TIME_TO_EXIT_S)
        if _read_until_exit(process, streams, to_exit, Deadline(None)) is None:
            posix.end_process_tree(process.pid)
    return None if timed_out else process.wait()


def _read_until_exit(
    process: subprocess.Popen[bytes],
    streams: tuple[_Lines, _Lines],
    deadline: Deadline,
    silence: Deadline,
    is_done: Callable[[], bool] = lambda: False,
) -> int | None:
    """Pass output on until the process exits, a deadline comes, or `is_done`; return its code."""
    for is_stderr, chunk in posix.read_pipes(process):
        if chunk:
            streams[is_stderr].feed(chunk)
            silence.restart()
        if is_done() or deadline.has_passed() or silence.has_passed():
            return None
    # It may run on after closing its pipes, but mostly exits sooner than `Popen.wait` looks again.
    pause_s = _FIRST_PAUSE_S
    while not deadline.has_passed() and not silence.has_passed():
        if process.poll() is not None:
            return process.returncode
        time.sleep(pause_s)
        pause_s = min(2 * pause_s, _LONGEST_PAUSE_S)
    return None
