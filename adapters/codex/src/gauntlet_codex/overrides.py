"""Builds Codex's config overrides for one turn: the judge's hooks and the user's provider."""

import hashlib
import json
import math
import re
import shlex
import tomllib
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from gauntlet import GauntletError, ToolGate, display_path, read_text

_LOGIN_KEYS = (
    "model",
    "model_provider",
    "openai_base_url",
    "chatgpt_base_url",
    "cli_auth_credentials_store",
    "forced_login_method",
    "forced_chatgpt_workspace_id",
)
_OVERRIDE = re.compile(r"\0(?:-c|--config)[\0=]?\s*([^=\0]+?)\s*=([^\0]*)")
# The judge times out first, then the hook client, and Codex last.
_MARGIN_S = 2
_SESSION_HOOK_S = 15


def as_flags(overrides: Mapping[str, Any]) -> list[str]:
    return [word for key, value in overrides.items() for word in ("-c", f"{key}={_toml(value)}")]


def from_flags(flags: Sequence[str]) -> dict[str, Any]:
    """Return the overrides that `flags` give, by their dotted keys."""
    overrides: dict[str, Any] = {}
    for key, text in _OVERRIDE.findall("\0" + "\0".join(flags)):
        try:
            value = tomllib.loads(f"value = {text}")["value"]
        except tomllib.TOMLDecodeError:
            value = text.strip()
        table = value.items() if isinstance(value, dict) else ()
        overrides |= {key: value, **{f"{key}.{name}": item for name, item in table}}
    return overrides


def judge_hooks(gate: ToolGate) -> dict[str, Any]:
    """Hook every tool call. Also hook the prompt, as a check-in that proves that hooks work."""
    endpoint, wait_s = gate.endpoint, math.ceil(gate.timeout_s) + _MARGIN_S
    handler = {
        "type": "command",
        "command": shlex.join([*endpoint.client, endpoint.url, str(wait_s)]),
        "timeout": wait_s + _MARGIN_S,
        "onFailure": "block",
    }
    return _trusted_hooks(handler, {"pre_tool_use": {"matcher": "*"}, "user_prompt_submit": {}})


def session_hook(command: str) -> dict[str, Any]:
    """Codex hooks cannot answer `allow` or `ask`, so only a denial is passed on."""
    handler = {"type": "command", "command": f"{command} >/dev/null", "timeout": _SESSION_HOOK_S}
    return _trusted_hooks(handler, {"pre_tool_use": {"matcher": "*"}})


def _trusted_hooks(
    handler: dict[str, Any], groups: Mapping[str, Mapping[str, str]]
) -> dict[str, Any]:
    overrides: dict[str, Any] = {"hooks.state": {}}
    for event, group in groups.items():
        overrides[f"hooks.{event.title().replace('_', '')}"] = [{**group, "hooks": [handler]}]
        # Codex silently skips a hook unless the hash of its definition is marked as trusted.
        identity = {**group, "event_name": event, "hooks": [handler | {"async": False}]}
        text = json.dumps(identity, sort_keys=True, separators=(",", ":"), ensure_ascii=False)
        overrides["hooks.state"][f"/<session-flags>/config.toml:{event}:0:0"] = {
            "enabled": True,
            "trusted_hash": f"sha256:{hashlib.sha256(text.encode()).hexdigest()}",
        }
    return overrides


def codex_home(env: Mapping[str, str]) -> Path:
    return Path(env.get("CODEX_HOME") or Path.home() / ".codex")


def user_provider(env: Mapping[str, str]) -> tuple[dict[str, Any], dict[str, str]]:
    """Return the user's provider and login settings, and the variables that hold their secrets.

    Other settings are ignored. They could trust the repository, which could then disable the hooks.
    """
    path = codex_home(env) / "config.toml"
    try:
        config = tomllib.loads(read_text(path)) if path.is_file() else {}
    except tomllib.TOMLDecodeError as error:
        raise GauntletError(f"{display_path(path)}: {error}; fix it") from None
    config |= config.get("profiles", {}).get(config.get("profile"), {})
    overrides = {key: config[key] for key in _LOGIN_KEYS if key in config}
    secrets: dict[str, str] = {}
    name = config.get("model_provider")
    if provider := config.get("model_providers", {}).get(name):
        if token := provider.pop("experimental_bearer_token", None):
            provider["env_key"] = "GAUNTLET_CODEX_TOKEN"
            secrets["GAUNTLET_CODEX_TOKEN"] = token
        for number, (header, value) in enumerate(provider.pop("http_headers", {}).items()):
            variable = f"GAUNTLET_CODEX_SECRET_{number}"
            provider.setdefault("env_http_headers", {})[header] = variable
            secrets[variable] = value
        overrides["model_providers"] = {name: provider}
    return overrides, secrets


def _toml(value: Any) -> str:
    if isinstance(value, Mapping):
        return "{" + ",".join(f"{_toml(key)}={_toml(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ",".join(map(_toml, value)) + "]"
    return json.dumps(value, ensure_ascii=False)
