"""Giving Codex a profile's skills and MCP servers."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from gauntlet import Equipment, Turn, fenced, read_text

_FRONT_MATTER = re.compile(r"\s*---\n(.*?)\n---", re.DOTALL)
_SKILLS = (
    "You also have the skills below. Each is a file of instructions for one kind of work. When "
    "the task names a skill or fits its description, read its SKILL.md before you start, and "
    "follow it. Paths in a skill are relative to its own folder."
)
# Whoever wrote the working tree is not to instruct an agent that only weighs what it is shown.
_NOTHING_FROM_THE_TREE = {"project_doc_max_bytes": 0, "skills.include_instructions": False}


def overrides(equipment: Equipment, turn: Turn, pass_env: Sequence[str]) -> dict[str, Any]:
    """Codex finds skills only in the user's own folders and the tree, so it is told of these."""
    if turn.access == "none":
        return dict(_NOTHING_FROM_THE_TREE)
    settings: dict[str, Any] = {}
    if skills := equipment.skill_folders(turn.checkout):
        settings["developer_instructions"] = "\n\n".join([_SKILLS, *map(_listing, skills)])
    # Without `required` a broken server is left out in silence, and `approve` leaves it to hooks.
    common = {"required": True, "default_tools_approval_mode": "approve"}
    for name, server in _servers(equipment, turn, pass_env):
        settings[f"mcp_servers.{name}"] = server | common
    return settings


def _listing(folder: Path) -> str:
    front = _FRONT_MATTER.match(read_text(folder / "SKILL.md"))
    return fenced(folder.name, f"file: {folder / 'SKILL.md'}\n{front[1] if front else ''}")


def _servers(
    equipment: Equipment, turn: Turn, pass_env: Sequence[str]
) -> Iterator[tuple[str, dict[str, Any]]]:
    for name, server in equipment.mcp_servers.items():
        if server.url:
            token = {"bearer_token_env_var": server.token_env} if server.token_env else {}
            yield name, {"url": server.url, **token}
        else:
            command, *args = server.argv(turn.checkout)
            passed = ["GAUNTLET_REPO_ROOT", *pass_env]
            yield name, {"command": command, "args": args, "env": server.env, "env_vars": passed}
