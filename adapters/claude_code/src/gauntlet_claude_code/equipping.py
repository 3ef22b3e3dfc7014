"""Giving Claude Code a profile's skills and MCP servers."""

import json
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from gauntlet import Equipment, Turn, write_text


@contextmanager
def flags(equipment: Equipment, turn: Turn) -> Iterator[list[str]]:
    """A CLI that loads no settings takes skills only from a plugin, which is called `project`."""
    if turn.access == "none" or not (equipment.skills or equipment.mcp_servers):
        yield []
        return
    with tempfile.TemporaryDirectory(dir=turn.scratch) as folder:
        skills, servers = Path(folder, "project", "skills"), Path(folder, "servers.json")
        skills.mkdir(parents=True)
        for skill in equipment.skill_folders(turn.checkout):
            (skills / skill.name).symlink_to(skill)
        write_text(servers, json.dumps({"mcpServers": dict(_servers(equipment, turn))}))
        yield [f"--plugin-dir={skills.parent}", f"--mcp-config={servers}"]


def _servers(equipment: Equipment, turn: Turn) -> Iterator[tuple[str, dict[str, Any]]]:
    for name, server in equipment.mcp_servers.items():
        if server.url:
            token = {"Authorization": f"Bearer ${{{server.token_env}}}"} if server.token_env else {}
            yield name, {"type": "http", "url": server.url, "headers": token}
        else:
            command, *args = server.argv(turn.checkout)
            yield name, {"command": command, "args": args, "env": server.env}
