"""The `doctor` checks of Codex's login and model cache."""

import json
import os
from pathlib import Path

from gauntlet import Check, CliAdapter, display_path
from gauntlet_codex.overrides import codex_home, user_provider


def login(codex: CliAdapter, checkout: Path) -> Check:
    env = os.environ | codex.env
    user_config, secrets = user_provider(env)
    if secrets or any(map(env.get, codex.credentials(env))):
        return Check("ok", "codex login", "there is a key")
    provider = next(iter(user_config.get("model_providers", {}).values()), None)
    if provider and "env_key" in provider:
        return Check(
            "blocker", "codex login", "its provider has no key", f"export {provider['env_key']}"
        )
    if provider and not provider.get("requires_openai_auth"):
        return Check("ok", "codex login", "its provider needs no login")
    if codex.query(checkout, "login", "status").exit_code == 0:
        return Check("ok", "codex login", "there is a login")
    return Check(
        "blocker", "codex login", "not logged in", "run `codex login`, or export CODEX_API_KEY"
    )


def model_cache(codex: CliAdapter, checkout: Path) -> Check:
    """The ChatGPT desktop app writes the same file, maybe in a format that the CLI cannot read."""
    path = codex_home(os.environ | codex.env) / "models_cache.json"
    if not path.is_file():
        return Check("ok", "codex-cache", "there is none yet")
    try:
        writer = str(json.loads(path.read_bytes())["client_version"])
    except (ValueError, LookupError, TypeError):
        finding = f"{display_path(path)} cannot be read, and may be half written"
        return Check("warning", "codex-cache", finding, "try again; if it fails again, delete it")
    if writer in " ".join(codex.query(checkout, "--version").tail).split():
        return Check("ok", "codex-cache", "this version wrote it")
    finding = f"another version, {writer}, wrote {display_path(path)}"
    remedy = "use one version in the terminal and the app, or give the profile's `env` a CODEX_HOME"
    return Check("warning", "codex-cache", finding, remedy)
