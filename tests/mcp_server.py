"""An MCP server with one tool, `lookup`. As a program it speaks on stdin and stdout."""

import json
import sys


def answer(request):
    params = request.get("params", {})
    results = {
        "initialize": {
            "protocolVersion": params.get("protocolVersion"),
            "capabilities": {"tools": {}},
            "serverInfo": {"name": "docs", "version": "1"},
        },
        "tools/list": {
            "tools": [
                {"name": "lookup", "description": "Look it up.", "inputSchema": {"type": "object"}}
            ]
        },
        "tools/call": {"content": [{"type": "text", "text": "the port is 4711"}]},
    }
    reply = {"jsonrpc": "2.0", "id": request["id"]}
    if request["method"] in results:
        return reply | {"result": results[request["method"]]}
    return reply | {"error": {"code": -32601, "message": "no such method"}}


if __name__ == "__main__":
    for request in map(json.loads, sys.stdin):
        if "id" in request:
            sys.stdout.write(json.dumps(answer(request)) + "\n")
            sys.stdout.flush()
