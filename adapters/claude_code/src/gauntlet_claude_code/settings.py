"""Builds the settings for one turn: the judge's hooks, and some of the user's own settings."""

import json
import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from gauntlet import GauntletError, Halt, ToolGate, display_path, one_line, read_text

PROJECT_FILES = (".claude/settings.json", ".claude/settings.local.json")
GET_SETTINGS_REQUEST = {
    "type": "control_request",
    "request_id": "1",
    "request": {"subtype": "get_settings"},
}
LOGIN_COMMANDS = ("apiKeyHelper", "awsAuthRefresh", "awsCredentialExport", "gcpAuthRefresh")

_LOGIN_KEYS = (
    *LOGIN_COMMANDS,
    "forceLoginMethod",
    "forceLoginOrgUUID",
    "model",
    "modelOverrides",
)
_HOOK_MARGIN_S = 2


def config_folder(env: Mapping[str, str]) -> Path:
    return Path(env.get("CLAUDE_CONFIG_DIR") or Path.home() / ".claude")


def user_settings(env: Mapping[str, str]) -> dict[str, Any]:
    """Read the user's settings. The CLI loads no settings file, as one could disable the hooks."""
    return _read(config_folder(env) / "settings.json")


def variables(user: Mapping[str, Any]) -> dict[str, str]:
    return {name: str(value) for name, value in user.get("env", {}).items()}


def instruction_excludes(checkout: Path, env: Mapping[str, str]) -> list[str]:
    paths = [config_folder(env) / "settings.json", *(checkout / name for name in PROJECT_FILES)]
    return [glob for path in paths for glob in strings(path, "claudeMdExcludes")]


def _read(path: Path) -> dict[str, Any]:
    if not path.is_file():
        return {}
    try:
        return dict(json.loads(read_text(path).strip() or "{}"))
    except (ValueError, TypeError) as error:
        raise GauntletError(f"{display_path(path)}: not a JSON object ({error}); fix it") from None


def strings(path: Path, *keys: str) -> list[str]:
    value: Any = _read(path)
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else value
    if value is None or (isinstance(value, list) and all(isinstance(it, str) for it in value)):
        return value or []
    raise GauntletError(f"{display_path(path)}: {'.'.join(keys)} is not a list of strings; fix it")


def compose(user: Mapping[str, Any], deny: list[str], gate: ToolGate | None) -> dict[str, Any]:
    settings = {key: user[key] for key in _LOGIN_KEYS if key in user}
    permissions = {"deny": deny}
    if gate is None:
        return settings | {"permissions": permissions}
    hook = {
        "type": "http",
        "url": gate.endpoint.url,
        "headers": {"X-Gauntlet-Token": "$GAUNTLET_JUDGE_TOKEN"},
        "allowedEnvVars": ["GAUNTLET_JUDGE_TOKEN"],
        "timeout": math.ceil(gate.timeout_s) + _HOOK_MARGIN_S,
        "onFailure": "block",
    }
    # With `ask` on everything, a call runs only if the judge approves its PermissionRequest.
    return settings | {
        "permissions": permissions | {"ask": ["*"]},
        "disableAllHooks": False,
        "disableSkillShellExecution": True,
        "hooks": {event: [{"hooks": [hook]}] for event in ("PreToolUse", "PermissionRequest")},
    }


def verify(wanted: Mapping[str, Any], report: Mapping[str, Any]) -> None:
    """One value of the wrong type makes the CLI silently drop all settings, including hooks."""
    effective = report.get("effective", {})
    has_hooks = all(
        entry in effective.get("hooks", {}).get(event, [])
        for event, entries in wanted["hooks"].items()
        for entry in entries
    )
    asks = "*" in effective.get("permissions", {}).get("ask", [])
    hooks_disabled = effective.get("disableAllHooks") or effective.get("allowManagedHooksOnly")
    if not has_hooks or not asks or hooks_disabled:
        cause = one_line(json.dumps(report.get("errors") or "no reason given"))
        raise Halt(
            "precondition",
            f"claude did not take the judge's hooks ({cause}), so it was not started; "
            "check your own and any managed Claude Code settings",
        )
