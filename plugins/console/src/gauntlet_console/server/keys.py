"""The console's token, and the CSRF and ticket values that are derived from it."""

import hashlib
import hmac
import json
import os
import secrets
import tempfile
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import Self

from gauntlet import GauntletError, read_text, state_folder

TOKEN_VARIABLE = "GAUNTLET_WEB_TOKEN"

_TICKET_LIFETIME_S = 600


def token_file() -> Path:
    """The file is shared by all of a user's consoles. The judge protects it by its name."""
    return state_folder() / "console" / "credentials.json"


class Keys:
    def __init__(self, token: str) -> None:
        self._token = token
        self._used_tickets: set[str] = set()
        self._lock = threading.Lock()
        self.csrf = self.sign("csrf")

    @classmethod
    def load(cls) -> Self:
        if token := os.environ.get(TOKEN_VARIABLE):
            return cls(token)
        path = token_file()
        if not path.exists():
            _create(path)
        with suppress(ValueError, TypeError, KeyError):
            if isinstance(token := json.loads(read_text(path))["token"], str) and token:
                return cls(token)
        raise GauntletError(f"{path}: contains no token; delete it to generate a new one")

    def sign(self, text: str) -> str:
        return hmac.new(_bytes(self._token), _bytes(text), hashlib.sha256).hexdigest()

    def is_token(self, offered: str | None) -> bool:
        return matches(offered, self._token)

    def ticket(self, pid: int) -> str:
        """Create a ticket for a login link to the console with this process id.

        It works only once, because other users can see a browser's command line.
        """
        payload = f"{int(time.time()) + _TICKET_LIFETIME_S}-{secrets.token_hex(4)}"
        return f"{payload}-{self.sign(f'ticket {pid} {payload}')[:32]}"

    def redeem(self, ticket: str) -> bool:
        payload, _, signature = ticket.rpartition("-")
        if not matches(signature, self.sign(f"ticket {os.getpid()} {payload}")[:32]):
            return False
        with self._lock:
            fresh = ticket not in self._used_tickets
            self._used_tickets.add(ticket)
        return fresh and time.time() < int(payload.partition("-")[0])


def matches(offered: str | None, secret: str) -> bool:
    return hmac.compare_digest(_bytes(offered or ""), _bytes(secret))


def _bytes(text: str) -> bytes:
    return text.encode(errors="replace")


def _create(path: Path) -> None:
    """Create the token file, readable only by its owner. If two consoles race, one wins."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.NamedTemporaryFile("w", dir=path.parent) as draft, suppress(FileExistsError):
        json.dump({"token": secrets.token_urlsafe(32)}, draft)
        draft.flush()
        os.link(draft.name, path)
