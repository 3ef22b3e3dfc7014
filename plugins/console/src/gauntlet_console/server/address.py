"""Where a project's console listens, and whether it is still the console that does."""

import json
import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Self

import attrs

from gauntlet import Config, Project, Run, structure, write_text
from gauntlet_console.server.keys import Keys, matches

LOOPBACK = {"127.0.0.1": "127.0.0.1", "localhost": "127.0.0.1", "::1": "::1"}

_PATIENCE_S = 5


def console_folder(project: Project) -> Path:
    """For the console's own files, which are kept out of the repository."""
    return project.state_folder / ".console"


@contextmanager
def sole_console(project: Project, wait_s: float) -> Iterator[None]:
    """A console holds this for life, so a record made under it is true. Raises `TimeoutError`."""
    from filelock import FileLock

    with FileLock(console_folder(project) / "lock", timeout=wait_s):
        _record(project).unlink(missing_ok=True)
        try:
            yield
        finally:
            _record(project).unlink(missing_ok=True)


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
            return structure(json.loads(_record(project).read_bytes()), cls)
        return None

    def record(self, project: Project) -> None:
        write_text(_record(project), json.dumps(attrs.asdict(self)))

    def answers(self, project: Project, keys: Keys) -> bool:
        """Whether what listens there knows the token, as nothing else may get a ticket."""
        from http.client import HTTPConnection, HTTPException

        challenge = secrets.token_hex(16)
        connection = HTTPConnection(self.host, self.port, timeout=_PATIENCE_S)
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


def _record(project: Project) -> Path:
    return console_folder(project) / "address.json"
