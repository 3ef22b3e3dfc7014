"""The command hook that asks the judge before a tool call. Any error is a denial.

`gauntlet-judge-hook` is for a person's own CLI session, and prints its answer as JSON.
`python -I -S THIS_FILE URL SECONDS` is for one turn of a run, and answers only by exit code.

It runs for every call, so it imports only C modules. Importing `json` would double its time.
"""

import _json
import _socket
import os
import sys
import time

DEADLINE_S = 8

_DEFAULT_URL = "http://127.0.0.1:8787"
_MAX_ANSWER_BYTES = 1024 * 1024
_quoted = _json.encode_basestring_ascii


class _JsonOptions:
    strict = True
    object_hook = object_pairs_hook = None
    parse_float = parse_int = parse_constant = float


def main() -> int:
    """Return 2 on a denial, or else 0. Do nothing if GAUNTLET_RUN_ID is not set."""
    if not os.environ.get("GAUNTLET_RUN_ID"):
        return 0
    # If the judge cannot decide, an interactive session falls back to the CLI's own prompt.
    fallback = "ask" if os.environ.get("GAUNTLET_JUDGE_MODE") == "interactive" else "deny"
    url = (os.environ.get("GAUNTLET_JUDGE_URL") or _DEFAULT_URL).rstrip("/")
    try:
        answer = _post(f"{url}/decide", _request_for(sys.stdin.buffer.read()), DEADLINE_S)
        decision, reason = answer.get("decision"), answer.get("rationale")
        if decision not in ("allow", "deny"):
            raise ValueError("the judge's answer holds no decision")
        if answer.get("source") == "fail-closed":
            decision = fallback
    except ValueError as error:
        decision, reason = "deny", error
    except OSError as error:
        decision, reason = fallback, f"the judge cannot be reached ({error})"
    output = (
        f'"permissionDecision": "{decision}", "permissionDecisionReason": {_quoted(str(reason))}'
    )
    sys.stdout.write(f'{{"hookSpecificOutput": {{"hookEventName": "PreToolUse", {output}}}}}\n')
    return _deny(reason) if decision == "deny" else 0


def gate(url: str, timeout_s: float) -> int:
    """Return 0 if the judge explicitly allows the call, or else print why and return 2."""
    try:
        output = _post(url, sys.stdin.buffer.read(), timeout_s).get("hookSpecificOutput")
    except (OSError, ValueError) as error:
        return _deny(f"the judge gave no verdict ({error})")
    output = output if isinstance(output, dict) else {}
    if output.get("permissionDecision") == "allow":
        return 0
    return _deny(output.get("permissionDecisionReason") or "the judge gave no verdict")


def is_loopback(host: str) -> bool:
    numbers = host.split(".")
    is_address = len(numbers) == 4 and all(map(str.isdecimal, numbers))
    return host in ("localhost", "::1") or (is_address and numbers[0] == "127")


def _deny(reason: object) -> int:
    sys.stderr.write(f"{reason}\n")
    return 2


def _request_for(payload: bytes) -> bytes:
    """Add the run's fields to the CLI's JSON object. They come last, so they override its own."""
    call = _parse(payload, "the hook's input")
    if not isinstance(call.get("tool_name"), str):
        raise ValueError("the hook's input names no tool")
    root = os.environ.get("GAUNTLET_REPO_ROOT") or os.environ.get("CLAUDE_PROJECT_DIR")
    run_fields = {
        "repo_root": root or call.get("cwd"),
        "run_id": os.environ["GAUNTLET_RUN_ID"],
        "step_id": os.environ.get("GAUNTLET_STEP_ID"),
    }
    added = "".join(f', "{k}": {_quoted(str(v)) if v else "null"}' for k, v in run_fields.items())
    return payload.strip()[:-1] + added.encode() + b"}"


def _parse(data: bytes, what: str) -> dict[str, object]:
    try:
        text = data.decode().strip()
        value, end = _json.make_scanner(_JsonOptions)(text, 0)  # type: ignore[arg-type]
    except (ValueError, StopIteration, RecursionError, SystemError):
        raise ValueError(f"{what} is not JSON") from None
    if end != len(text) or not isinstance(value, dict):
        raise ValueError(f"{what} is not one JSON object")
    return value


def _post(url: str, body: bytes, timeout_s: float) -> dict[str, object]:
    """Raise `OSError` if the judge is unreachable, and `ValueError` for any other error."""
    token = os.environ.get("GAUNTLET_JUDGE_TOKEN", "")
    if not token or not token.isprintable():
        raise ValueError(
            "GAUNTLET_RUN_ID is set but GAUNTLET_JUDGE_TOKEN is not; set or unset both"
        )
    address, _, route = url.removeprefix("http://").partition("/")
    host, _, port = address.rpartition(":")
    if not is_loopback(host := host.strip("[]")) or not port.isdecimal() or int(port) > 65535:
        raise ValueError(f"GAUNTLET_JUDGE_URL must be a loopback URL, such as {_DEFAULT_URL}")
    head = (
        f"POST /{route} HTTP/1.0\r\nHost: {address}\r\nX-Gauntlet-Token: {token}\r\n"
        f"Content-Type: application/json\r\nContent-Length: {len(body)}\r\n\r\n"
    )
    response = _exchange(host, int(port), head.encode() + body, time.monotonic() + timeout_s)
    headers, _, answer = response.partition(b"\r\n\r\n")
    status = b"".join(headers.split()[1:2]).decode("latin-1")
    if status != "200":
        raise ValueError(f"the judge refused ({status[:3]!r}): {answer[:200].decode('latin-1')!r}")
    return _parse(answer, "the judge's answer")


def _exchange(host: str, port: int, request: bytes, deadline: float) -> bytes:
    connection = _socket.socket(_socket.AF_INET6 if ":" in host else _socket.AF_INET)
    connection.settimeout(deadline - time.monotonic())
    # As bytes, the host needs no IDNA codec.
    connection.connect((host.encode(), port))
    connection.sendall(request)
    response = b""
    while len(response) < _MAX_ANSWER_BYTES:
        connection.settimeout(max(deadline - time.monotonic(), 1e-6))
        if not (chunk := connection.recv(65536)):
            break
        response += chunk
    return response


if __name__ == "__main__":
    sys.exit(gate(sys.argv[1], float(sys.argv[2])) if sys.argv[1:] else main())
