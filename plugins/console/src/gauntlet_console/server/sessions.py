"""Browsers' logins. Each has a signed cookie of its own, which logging out revokes."""

import secrets
import time
from pathlib import Path

from gauntlet import write_text
from gauntlet_console.server.keys import Keys, matches, token_file

LIFETIME_S = 30 * 24 * 3600


class Sessions:
    """Revocations are files, so they outlast a restart and hold for all of a user's consoles."""

    def __init__(self, keys: Keys) -> None:
        self._keys = keys
        self._revoked: Path = token_file().with_name("logged-out")

    def open(self) -> str:
        """Return the cookie for a new login."""
        name = f"{int(time.time()) + LIFETIME_S}-{secrets.token_hex(16)}"
        return f"{name}.{self._keys.sign(f'session {name}')}"

    def is_open(self, cookie: str | None) -> bool:
        name, _, signature = (cookie or "").partition(".")
        is_signed = matches(signature, self._keys.sign(f"session {name}"))
        return is_signed and not _has_expired(name) and not (self._revoked / name).exists()

    def close(self, cookie: str | None) -> None:
        if cookie and self.is_open(cookie):
            write_text(self._revoked / cookie.partition(".")[0], "")
        for revoked in self._revoked.glob("[0-9]*-*"):
            if _has_expired(revoked.name):
                revoked.unlink(missing_ok=True)


def _has_expired(name: str) -> bool:
    return int(name.partition("-")[0]) < time.time()
