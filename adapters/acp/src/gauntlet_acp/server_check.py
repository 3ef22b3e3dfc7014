"""Checks that each MCP server starts, as the protocol does not report one that fails to."""

import json
import threading
from collections.abc import Mapping
from contextlib import suppress
from http.client import HTTPException
from urllib.error import HTTPError
from urllib.request import Request, urlopen

import attrs

from gauntlet import AgentError, LiveInput, Policy, Turn, one_line
from gauntlet.adapters import McpServer
from gauntlet_acp.servers import headers_of, local

_TIME_TO_START_S = 60
_HELLO = json.dumps(
    {
        "jsonrpc": "2.0",
        "id": 1,
        "method": "initialize",
        "params": {
            "protocolVersion": "2025-06-18",
            "capabilities": {},
            "clientInfo": {"name": "gauntlet", "version": "1"},
        },
    }
)


def check_servers(
    servers: Mapping[str, McpServer], turn: Turn, env: Mapping[str, str], policy: Policy | None
) -> None:
    """Raise `AgentError` unless each answers a greeting. `env` and `policy` are the agent's."""
    for name, server in servers.items():
        if server.url:
            failure = _greet_remote(server.url, headers_of(server, turn))
        else:
            failure = _greet_local(server, turn, env, policy)
        if failure:
            problem = f"the MCP server {name!r} did not start ({one_line(failure, 300)})"
            raise AgentError("refused", f"{problem}; try its command or URL by hand")


def _greet_local(
    server: McpServer, turn: Turn, env: Mapping[str, str], policy: Policy | None
) -> str | None:
    stdin, launch, answers = LiveInput(), local(server, turn), []
    stdin.write(_HELLO + "\n")

    def read(line: str) -> None:
        with suppress(ValueError, RecursionError):
            match json.loads(line):
                case {"id": 1, "result": answer} | {"id": 1, "error": answer}:
                    answers.append(answer)
                    stdin.close()

    patience = threading.Timer(_TIME_TO_START_S, stdin.close)
    patience.start()
    try:
        process = turn.spawn(
            [launch["command"], *launch["args"]],
            stdin=stdin,
            env={**env, **launch["env"]},
            on_stdout=read,
            policy=policy and attrs.evolve(policy, logins=(*policy.logins, *server.env)),
        )
    finally:
        patience.cancel()
    if answers:
        return None
    if stdin.is_closed:
        return f"no answer within {_TIME_TO_START_S} s"
    return f"it exited {process.exit_code}: {' '.join(process.tail[-3:]) or 'no message'}"


def _greet_remote(url: str, headers: Mapping[str, str]) -> str | None:
    kinds = {"Content-Type": "application/json", "Accept": "application/json, text/event-stream"}
    try:
        request = Request(url, _HELLO.encode(), kinds | {"User-Agent": "gauntlet"})
        for name, value in headers.items():
            request.add_unredirected_header(name, value)
        urlopen(request, timeout=_TIME_TO_START_S).close()
    except HTTPError as error:
        error.close()
        # The agent follows a redirect itself.
        return f"HTTP {error.code}" if error.code >= 400 else None
    except (OSError, HTTPException, ValueError) as error:
        return str(error) or type(error).__name__
    return None
