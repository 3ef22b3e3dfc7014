"""A scripted agent that speaks the Agent Client Protocol, and takes its moves from a model server.

The model's call of `shell` runs a command. Its call of `raw` gives the fields of a tool call as
the agent is to report it, with `run` for a command and `asks: never` or `asks: in vain`.
`ends` is its last status.
"""

import json
import os
import subprocess
import sys
import uuid
from pathlib import Path
from urllib.error import HTTPError
from urllib.request import urlopen

SESSIONS = Path(os.environ.get("QWEN_RUNTIME_DIR") or os.environ.get("SESSIONS", ""))
USAGE = {"inputTokens": 100, "outputTokens": 10, "cachedReadTokens": 40, "totalTokens": 110}
OPTIONS = [
    {"optionId": kind, "name": kind, "kind": kind}
    for kind in ("allow_always", "allow_once", "reject_once")
]


def send(**message):
    sys.stdout.write(json.dumps({"jsonrpc": "2.0", **message}) + "\n")
    sys.stdout.flush()


def update(session, kind, /, **fields):
    params = {"sessionId": session, "update": {"sessionUpdate": kind, **fields}}
    send(method="session/update", params=params)


def say(session, text, **fields):
    update(session, "agent_message_chunk", content={"type": "text", "text": text}, **fields)


def use_tool(session, name, given):
    call = given if name == "raw" else {"kind": "execute", "rawInput": dict(given)}
    command, asks = call.pop("run", given.get("command", "")), call.pop("asks", "always")
    status = call.pop("ends", "completed")
    call = {"toolCallId": uuid.uuid4().hex, "title": name, **call}
    update(session, "tool_call", **call)
    if asks != "never":
        params = {"sessionId": session, "toolCall": call, "options": OPTIONS}
        send(id="ask", method="session/request_permission", params=params)
        chosen = json.loads(input())["result"]["outcome"]["optionId"]
        assert chosen != "allow_always"
        if chosen == "reject_once" and asks != "in vain":
            update(session, "tool_call_update", toolCallId=call["toolCallId"], status="failed")
            return None
    done = subprocess.run(command, shell=True, input="", capture_output=True, text=True)
    output = done.stdout + done.stderr
    end = {"toolCallId": call["toolCallId"], "status": status, "rawOutput": output}
    update(session, "tool_call_update", **end)
    return output


def prompt(session, text):
    file, requests = SESSIONS / session, 0
    history = [*json.loads(file.read_text()), {"role": "user", "content": text}]
    while True:
        body = json.dumps({"model": "scripted", "messages": history}).encode()
        with urlopen(f"{os.environ['MODEL_URL']}/chat/completions", body) as response:
            message = json.load(response)["choices"][0]["message"]
        history.append(message)
        requests += 1
        say(session, "", _meta={"usage": USAGE})
        if message["content"] is not None:
            say(session, message["content"][:2])
            say(session, message["content"][2:])
            break
        function = message["tool_calls"][0]["function"]
        say(session, "Let me see.")
        output = use_tool(session, function["name"], json.loads(function["arguments"]))
        history.append({"role": "tool", "content": "Cancelled." if output is None else output})
        if output is None:
            break
    file.write_text(json.dumps(history))
    return {"stopReason": "end_turn", "usage": {k: v * requests for k, v in USAGE.items()}}


def answer(method, params):
    session = params.get("sessionId") or uuid.uuid4().hex
    if method == "initialize":
        return {"protocolVersion": 1, "agentCapabilities": {"loadSession": True}}
    if method == "session/new":
        (SESSIONS / session).write_text(json.dumps([{"role": "system", "content": params}]))
        return {"sessionId": session}
    if method == "session/load":
        say(session, "An old message.", _meta={"usage": USAGE})
        update(session, "tool_call", toolCallId="old", title="old", status="completed")
        return {}
    return prompt(session, params["prompt"][0]["text"])


if __name__ == "__main__":
    sys.stdout.write("A line that is no JSON.\n")
    for request in map(json.loads, sys.stdin):
        try:
            send(id=request["id"], result=answer(request["method"], request["params"]))
        except HTTPError as error:
            details = {"details": f"{error.code} {json.load(error)['error']['message']}"}
            failure = {"code": -32603, "message": "Internal error", "data": details}
            send(id=request["id"], error=failure)
