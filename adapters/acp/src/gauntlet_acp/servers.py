"""A profile's MCP servers, in the forms that agents take."""

import json
from collections.abc import Mapping
from typing import Any

from gauntlet import Turn
from gauntlet.adapters import McpServer


def for_protocol(servers: Mapping[str, McpServer], turn: Turn) -> list[dict[str, Any]]:
    listed = []
    for name, server in servers.items():
        if server.url:
            headers = headers_of(server, turn)
            keys: dict[str, Any] = {"type": "http", "url": server.url, "headers": _pairs(headers)}
        else:
            keys = local(server, turn)
            keys["env"] = _pairs(keys["env"])
        listed.append({"name": name, **keys})
    return listed


def for_file(servers: Mapping[str, McpServer], turn: Turn) -> str:
    listed = {name: local(server, turn) for name, server in servers.items() if server.command}
    return json.dumps({"mcpServers": listed})


def headers_of(server: McpServer, turn: Turn) -> dict[str, str]:
    token = turn.env.get(server.token_env or "")
    return {"Authorization": f"Bearer {token}"} if token else {}


def local(server: McpServer, turn: Turn) -> dict[str, Any]:
    command, *args = server.argv(turn.checkout)
    env = {"GAUNTLET_REPO_ROOT": str(turn.cwd), **server.env}
    return {"command": command, "args": args, "env": env}


def _pairs(values: Mapping[str, str]) -> list[dict[str, str]]:
    return [{"name": name, "value": value} for name, value in values.items()]
