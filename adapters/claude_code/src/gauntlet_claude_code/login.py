"""Keeping Claude Code logged in when its HOME is an empty folder."""

import json
import shutil
import subprocess
from collections.abc import Mapping

from gauntlet_claude_code.settings import config_folder

_OWN_PREFIXES = ("ANTHROPIC_", "CLAUDE_CODE_", "AWS_REGION", "CLOUD_ML_REGION")
_KEYCHAIN_QUERY = ("find-generic-password", "-s", "Claude Code-credentials", "-w")
_KEYCHAIN_TIMEOUT_S = 30


def own_variables(env: Mapping[str, str]) -> dict[str, str]:
    return {name: value for name, value in env.items() if name.startswith(_OWN_PREFIXES)}


def stored_token(env: Mapping[str, str]) -> str | None:
    """The login's short-lived token: from its file or, as on macOS, from the Keychain.

    The refresh token stays behind. Using a copy of it would log the user out.
    """
    file, keychain = config_folder(env) / ".credentials.json", shutil.which("security")
    try:
        if file.is_file():
            stored = file.read_bytes()
        elif keychain:
            stored = subprocess.check_output(
                [keychain, *_KEYCHAIN_QUERY], stderr=subprocess.DEVNULL, timeout=_KEYCHAIN_TIMEOUT_S
            )
        else:
            return None
        return str(json.loads(stored)["claudeAiOauth"]["accessToken"])
    except (subprocess.SubprocessError, ValueError, LookupError, TypeError):
        return None
