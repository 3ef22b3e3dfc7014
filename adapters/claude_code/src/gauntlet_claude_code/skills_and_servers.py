"""Passes a profile's skills and MCP servers to Claude Code."""

import json
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from gauntlet import Turn, write_text
from gauntlet.adapters import SkillsAndServers


@contextmanager
def flags(profile: SkillsAndServers, turn: Turn) -> Iterator[list[str]]:
    """Without settings files the CLI loads skills only from a plugin, so build one: `project`."""
    if turn.access == "none" or not (profile.skills or profile.mcp_servers):
        yield []
        return
    with tempfile.TemporaryDirectory(dir=turn.scratch) as folder:
        skills, servers = Path(folder, "project", "skills"), Path(folder, "servers.json")
        skills.mkdir(parents=True)
        for skill in profile.skill_folders(turn.checkout):
            (skills / skill.name).symlink_to(skill)
        write_text(servers, json.dumps({"mcpServers": dict(_servers(profile, turn))}))
        yield [f"--plugin-dir={skills.parent}", f"--mcp-config={servers}"]


def _servers(profile: SkillsAndServers, turn: Turn) -> Iterator[tuple[str, dict[str, Any]]]:
    for name, server in profile.mcp_servers.items():
        if server.url:
            token = {"Authorization": f"Bearer ${{{server.token_env}}}"} if server.token_env else {}
            yield name, {"type": "http", "url": server.url, "headers": token}
        else:
            command, *args = server.argv(turn.checkout)
            yield name, {"command": command, "args": args, "env": server.env}
