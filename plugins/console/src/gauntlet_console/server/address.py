"""The recorded address of a project's console, and how to verify it."""

from __future__ import annotations

import json
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Self

import attrs

from gauntlet import Config, Project, Run, structure, write_text

# `status` loads this module, and needs no keys.
if TYPE_CHECKING:
    from gauntlet_console.server.keys import Keys

LOOPBACK = {"127.0.0.1": "127.0.0.1", "localhost": "127.0.0.1", "::1": "::1"}

_TIMEOUT_S = 5


def console_folder(project: Project) -> Path:
    """The folder for the console's own files, outside the working tree."""
    return project.state_folder / ".console"


@contextmanager
def console_lock(project: Project, wait_s: float) -> Iterator[None]:
    """Hold the lock that allows one console per project. Raises `TimeoutError` if it is taken.

    A console holds it until it exits, so the recorded address is valid while the lock is held.
    """
    from filelock import FileLock

    with FileLock(console_folder(project) / "lock", timeout=wait_s):
        _address_file(project).unlink(missing_ok=True)
        try:
            yield
        finally:
            _address_file(project).unlink(missing_ok=True)


def proof(keys: Keys, challenge: str, root: Path, pid: int) -> str:
    return keys.sign(f"proof {challenge} {root} {pid}")


@attrs.frozen
class Address:
    host: str
    port: int
    pid: int

    @property
    def url(self) -> str:
        return f"http://{f'[{self.host}]' if ':' in self.host else self.host}:{self.port}"

    @classmethod
    def recorded(cls, project: Project) -> Self | None:
        with suppress(OSError, ValueError):
            return structure(json.loads(_address_file(project).read_bytes()), cls)
        return None

    def record(self, project: Project) -> None:
        write_text(_address_file(project), json.dumps(attrs.asdict(self)))

    def is_authentic(self, project: Project, keys: Keys) -> bool:
        """Whether the server at this address knows the token. No other server may get a ticket."""
        import secrets
        from http.client import HTTPConnection, HTTPException

        from gauntlet_console.server.keys import matches

        challenge = secrets.token_hex(16)
        connection = HTTPConnection(self.host, self.port, timeout=_TIMEOUT_S)
        try:
            connection.request("GET", f"/healthz?challenge={challenge}")
            answer = connection.getresponse().getheader("X-Gauntlet-Proof")
        except (OSError, HTTPException):
            return False
        finally:
            connection.close()
        return matches(answer, proof(keys, challenge, project.root, self.pid))


def status_fields(run: Run, config: Config) -> dict[str, str]:
    address = Address.recorded(Project(run.root, config.plugins))
    return {"console_url": f"{address.url}/runs/{run.slug}"} if address else {}


def _address_file(project: Project) -> Path:
    return console_folder(project) / "address.json"
