"""Passes a profile's skills and MCP servers to Codex."""

from collections.abc import Iterator, Sequence
from typing import Any

from gauntlet import Turn
from gauntlet.adapters import SkillsAndServers

# Files in the working tree must not instruct an agent that evaluates them, or only its prompt.
_IGNORE_PROJECT_INSTRUCTIONS = {"project_doc_max_bytes": 0, "skills.include_instructions": False}


def overrides(profile: SkillsAndServers, turn: Turn, pass_env: Sequence[str]) -> dict[str, Any]:
    """Codex only finds skills in the user's folders and the tree, so list ours in the prompt."""
    if turn.access == "none":
        return dict(_IGNORE_PROJECT_INSTRUCTIONS)
    settings: dict[str, Any] = {} if turn.instruction_files else dict(_IGNORE_PROJECT_INSTRUCTIONS)
    if skills := profile.skills_prompt(turn.checkout):
        settings["developer_instructions"] = skills
    # `required` makes a broken server an error. `approve` leaves each decision to the hooks.
    common = {"required": True, "default_tools_approval_mode": "approve"}
    for name, server in _servers(profile, turn, pass_env):
        settings[f"mcp_servers.{name}"] = server | common
    return settings


def _servers(
    profile: SkillsAndServers, turn: Turn, pass_env: Sequence[str]
) -> Iterator[tuple[str, dict[str, Any]]]:
    for name, server in profile.mcp_servers.items():
        if server.url:
            token = {"bearer_token_env_var": server.token_env} if server.token_env else {}
            yield name, {"url": server.url, **token}
        else:
            command, *args = server.argv(turn.checkout)
            passed = ["GAUNTLET_REPO_ROOT", *pass_env]
            yield name, {"command": command, "args": args, "env": server.env, "env_vars": passed}
