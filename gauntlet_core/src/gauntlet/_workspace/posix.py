"""All that depends on the operating system: process identity, process trees and pipes."""

from __future__ import annotations

import fcntl
import os
import selectors
import signal
import sys
import time
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import subprocess

    import psutil

TAGS = "GAUNTLET_PROCESS_TAGS"
"""Inherited by every descendant, so that one which left its process group is still found."""

_IS_MACOS = sys.platform == "darwin"
_GRACE_S = 2
_POLL_S = 0.05
_LARGEST_PIPE_BYTES = 1024 * 1024
_CLOCK_DRIFT_S = 2
# Not SIGINT, which a process in the background ignores.
_STOP_SIGNAL = signal.SIGUSR1


def host() -> str:
    return os.uname().nodename


def machine() -> str | None:
    """The hardware's id on macOS, where the host's name changes with the network."""
    if not _IS_MACOS:
        return None
    import ctypes

    found, timespec = ctypes.create_string_buffer(16), (ctypes.c_long * 2)(_GRACE_S, 0)
    return None if ctypes.CDLL(None).gethostuuid(found, timespec) else found.raw.hex()


def is_here(name: str, hardware: str | None) -> bool:
    """Whether what `host()` and `machine()` once gave was this machine."""
    own = hardware and machine()
    return hardware == own if own else name == host()


def started_at(pid: int) -> float:
    import psutil

    return psutil.Process(pid).create_time()


def is_alive(pid: int, started: float) -> bool:
    """Return whether the process is alive, and is not a later one with the same pid."""
    import psutil

    try:
        process = psutil.Process(pid)
        return abs(process.create_time() - started) < _CLOCK_DRIFT_S and _is_running(process)
    except psutil.Error:
        return False


def tagged(env: Mapping[str, str], tag: str) -> dict[str, str]:
    return {**env, TAGS: f"{env.get(TAGS, '')} {tag}".strip()}


def shell_arguments(command: str, env: Mapping[str, str]) -> list[str]:
    """macOS hides the environment of its own programs, such as `sh`, but not their arguments.

    So there a parent shell shows the tags as its name, and `exit` keeps it from being replaced.
    """
    if not _IS_MACOS:
        return ["/bin/sh", "-c", command]
    return ["/bin/sh", "-c", '/bin/sh -c "$1"; exit', f"{TAGS}={env.get(TAGS, '')}", command]


def read_pipes(process: subprocess.Popen[bytes]) -> Iterator[tuple[bool, bytes]]:
    """Yield `(is_stderr, chunk)` until the process is gone; an empty chunk marks a quiet moment."""
    with selectors.DefaultSelector() as selector:
        for is_stderr, pipe in enumerate((process.stdout, process.stderr)):
            if pipe:
                selector.register(pipe, selectors.EVENT_READ, bool(is_stderr))
        while selector.get_map():
            # What the process left in the background may hold the pipes, and write, for ever.
            gone = process.poll() is not None
            if gone:
                kill_group(process.pid)
            for key, _ in selector.select(0 if gone else _POLL_S):
                if chunk := os.read(key.fd, _LARGEST_PIPE_BYTES):
                    yield key.data, chunk
                else:
                    selector.unregister(key.fileobj)
            if gone:
                return
            yield False, b""


def commands_of_children(pid: int) -> list[list[str]]:
    import psutil

    try:
        return [child.cmdline() for child in psutil.Process(pid).children()]
    except psutil.Error:
        return []


def end_process_tree(pid: int) -> None:
    """End a process and its descendants: politely, so that git removes its locks, then by force."""
    _end_all(_process_tree(pid), signal.SIGTERM, _GRACE_S)


def _process_tree(pid: int) -> set[psutil.Process]:
    import psutil

    try:
        parent = psutil.Process(pid)
        return {parent, *parent.children(recursive=True)}
    except psutil.Error:
        return set()


def kill_group(leader: int) -> None:
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(leader, signal.SIGKILL)


def all_pids() -> set[int]:
    import psutil

    return set(psutil.pids())


def end_tagged(tag: str, leader: int | None = None, *, older: Collection[int] = ()) -> None:
    """End each process that carries `tag` or is `leader`, with its descendants.

    Reading every process's environment is slow, so those known to be `older` are passed over.
    """
    import psutil

    fields, found = ["environ", "cmdline"] if _IS_MACOS else ["environ"], []
    for pid in all_pids().difference(older):
        with suppress(psutil.Error):
            if tag in _tags(**psutil.Process(pid).as_dict(fields)):
                found.append(pid)
    heads = {leader, *found} - {os.getpid()}
    processes = {process for pid in heads if pid for process in _process_tree(pid)}
    processes = {process for process in processes if process.pid != os.getpid()}
    _end_all(processes, signal.SIGTERM, _GRACE_S)


def _tags(environ: Mapping[str, str] | None, cmdline: list[str] | None = None) -> list[str]:
    match cmdline:
        case ["/bin/sh", "-c", _, name, _] if name.startswith(f"{TAGS}="):
            return name.removeprefix(f"{TAGS}=").split()
    return (environ or {}).get(TAGS, "").split()


def end(pid: int, started: float, grace_s: float) -> None:
    """Ask a driver to stop, and kill it if it has not after `grace_s`."""
    import psutil

    with suppress(psutil.Error):
        process = psutil.Process(pid)
        if is_alive(pid, started):
            _end_all({process}, _STOP_SIGNAL, grace_s)


def _end_all(processes: set[psutil.Process], politely: signal.Signals, grace_s: float) -> None:
    import psutil

    for number in (politely, signal.SIGKILL):
        for process in processes:
            with suppress(psutil.Error):
                process.send_signal(number)
        deadline = time.monotonic() + grace_s
        while (processes := set(filter(_is_running, processes))) and time.monotonic() < deadline:
            time.sleep(_POLL_S / 5)


def _is_running(process: psutil.Process) -> bool:
    """Treat a zombie as ended, because in a container nothing may ever reap it.

    A process looks like a zombie once its first thread exits, while others may still hold its
    locks.
    """
    import psutil

    try:
        return process.is_running() and (
            process.status() != psutil.STATUS_ZOMBIE or process.num_threads() > 1
        )
    except psutil.Error:
        return False


@contextmanager
def file_lock(path: Path) -> Iterator[None]:
    """Hold a lock that ends with this process, or raise `BlockingIOError` if another has it."""
    with path.open("ab") as file:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        yield


class Terminated(KeyboardInterrupt):
    """Raised for a signal that the user may not have meant, as from a closed terminal."""


@contextmanager
def interrupt_on_signals() -> Iterator[None]:
    """Return a context manager in which SIGTERM and SIGHUP raise `KeyboardInterrupt`.

    A driver then stops in good order. A signal that is being ignored, as under `nohup`, stays
    ignored.
    """

    def interrupt(number: int, _: object) -> None:
        raise (
            KeyboardInterrupt if number == _STOP_SIGNAL else Terminated(signal.Signals(number).name)
        )

    fatal = (signal.SIGTERM, signal.SIGHUP, _STOP_SIGNAL)
    signals = [number for number in fatal if signal.getsignal(number) == signal.SIG_DFL]
    for number in signals:
        signal.signal(number, interrupt)
    try:
        yield
    finally:
        for number in signals:
            signal.signal(number, signal.SIG_DFL)
