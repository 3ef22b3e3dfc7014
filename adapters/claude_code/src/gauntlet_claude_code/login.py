"""Keeps Claude Code logged in during an isolated turn, which has its own config folder."""

import getpass
import hashlib
import json
import re
import shutil
import subprocess
import unicodedata
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from gauntlet_claude_code.settings import LOGIN_COMMANDS

KEYS = ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_OAUTH_TOKEN")

_OWN_PREFIXES = ("ANTHROPIC_", "CLAUDE_CODE_", "DISABLE_", "API_TIMEOUT_MS")
_AWS = ("AWS_",)
_GOOGLE = ("GOOGLE_", "GCLOUD_", "GCE_", "CLOUDSDK_", "CLOUD_ML_", "VERTEX_", "METADATA_SERVER_")
# The variable that selects a cloud provider, and the prefixes of that provider's variables.
_CLOUDS = {
    "CLAUDE_CODE_USE_BEDROCK": _AWS,
    "CLAUDE_CODE_USE_MANTLE": _AWS,
    "CLAUDE_CODE_USE_ANTHROPIC_AWS": _AWS,
    "CLAUDE_CODE_USE_VERTEX": _GOOGLE,
    "CLAUDE_CODE_USE_FOUNDRY": ("AZURE_",),
}
_KEYCHAIN_TIMEOUT_S = 30


def cloud_prefixes(env: Mapping[str, str]) -> tuple[str, ...]:
    """Return the variable prefixes of the cloud providers that `env` selects, if any."""
    chosen = (name for name in _CLOUDS if env.get(name, "").lower() in ("1", "true", "yes", "on"))
    return tuple(prefix for name in chosen for prefix in _CLOUDS[name])


def own_variables(env: Mapping[str, str], user: Mapping[str, Any]) -> dict[str, str]:
    """Return the variables that the CLI, its cloud provider or a login command reads."""
    prefixes = (*_OWN_PREFIXES, *cloud_prefixes(env))
    named = re.findall(r"\$\{?(\w+)", " ".join(str(user.get(key)) for key in LOGIN_COMMANDS))
    return {name: env[name] for name in env if name.startswith(prefixes) or name in named}


def stored_token(env: Mapping[str, str]) -> str | None:
    """Return the access token from the macOS Keychain, or else from the credentials file.

    The refresh token is never copied, because using a copy would log the user out.
    """
    folder = env.get("CLAUDE_SECURESTORAGE_CONFIG_DIR", env.get("CLAUDE_CONFIG_DIR", ""))
    for read in (_from_keychain, _from_file):
        with suppress(OSError, subprocess.SubprocessError, ValueError, LookupError, TypeError):
            return str(json.loads(read(folder))["claudeAiOauth"]["accessToken"])
    return None


def _from_keychain(folder: str) -> bytes:
    """Each custom config folder has its own Keychain item."""
    program, service = shutil.which("security"), "Claude Code-credentials"
    if not program:
        return b""
    if folder:
        named = unicodedata.normalize("NFC", folder).encode()
        service += f"-{hashlib.sha256(named).hexdigest()[:8]}"
    user = getpass.getuser()
    account = user if re.fullmatch(r"[a-zA-Z0-9._-]+", user) else "claude-code-user"
    query = [program, "find-generic-password", "-a", account, "-s", service, "-w"]
    return subprocess.check_output(query, stderr=subprocess.DEVNULL, timeout=_KEYCHAIN_TIMEOUT_S)


def _from_file(folder: str) -> bytes:
    return Path(folder or Path.home() / ".claude", ".credentials.json").read_bytes()
