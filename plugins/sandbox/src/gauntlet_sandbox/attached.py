"""Running a confined command on this process's own standard streams."""

import io
import os
import sys
from collections import deque
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import IO

import attrs

from gauntlet import Command, Sandbox

_KEPT_CHUNKS = 64
_KILLED = 128


def run_attached(sandbox: Sandbox, command: Command) -> int:
    """Return its exit code as a shell would, and say so if the sandbox likely made it fail."""
    tail: deque[bytes] = deque(maxlen=_KEPT_CHUNKS)
    attached = attrs.evolve(command, stdin=sys.stdin.buffer)
    with ThreadPoolExecutor(2) as pool, sandbox.start(attached) as process:
        for source, target in ((process.stdout, sys.stdout), (process.stderr, sys.stderr)):
            if source:
                # A copy, as the executor closes the pipe when the command has ended.
                pool.submit(_pass_on, os.dup(source.fileno()), target.buffer, tail)
                # With the copy alone left, the command gets SIGPIPE when its reader has gone.
                source.close()
        code = process.wait()
    output = b"".join(tail).decode(errors="replace").splitlines()
    if code and (line := sandbox.explain(command, output)):
        sys.stderr.write(f"gauntlet: {line}\n")
    return code if code >= 0 else _KILLED - code


def _pass_on(pipe: int, target: IO[bytes], tail: deque[bytes]) -> None:
    with io.FileIO(pipe) as source, suppress(BrokenPipeError):
        while chunk := source.read(io.DEFAULT_BUFFER_SIZE):
            target.write(chunk)
            target.flush()
            tail.append(chunk)
