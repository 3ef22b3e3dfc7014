"""The command hook that a CLI runs before a tool call: `python -I -S THIS_FILE URL SECONDS`.

It exits 0 in silence on the judge's explicit allow, and otherwise 2 with the reason on stderr.
It runs once for every call, so it imports next to nothing.
"""

import _socket
import os
import sys


def ask(url: str, payload: bytes, timeout_s: float) -> tuple[bool, str]:
    """Whether the judge allows the call, and why."""
    address, _, route = url.removeprefix("http://").partition("/")
    host, _, port = address.rpartition(":")
    head = (
        f"POST /{route} HTTP/1.1\r\nHost: {address}\r\nConnection: close\r\n"
        f"X-Gauntlet-Token: {os.environ.get('GAUNTLET_JUDGE_TOKEN', '')}\r\n"
        f"Content-Type: application/json\r\nContent-Length: {len(payload)}\r\n\r\n"
    )
    connection = _socket.socket()
    connection.settimeout(timeout_s)
    connection.connect((host.encode(), int(port)))
    connection.sendall(head.encode() + payload)
    response = b"".join(iter(lambda: connection.recv(65536), b""))
    status, *lines = response.partition(b"\r\n\r\n")[0].decode("latin-1").split("\r\n")
    headers = {name: value for name, _, value in (line.partition(": ") for line in lines)}
    allowed = status.split()[1:2] == ["200"] and headers.get("X-Gauntlet-Decision") == "allow"
    return allowed, headers.get("X-Gauntlet-Reason", '"the judge gave no verdict"')


def gate(url: str, timeout_s: float) -> int:
    try:
        allowed, reason = ask(url, sys.stdin.buffer.read(), timeout_s)
    except (OSError, ValueError) as error:
        allowed, reason = False, f"the judge cannot be reached ({error})"
    if not allowed:
        sys.stderr.write(f"denied: {reason}\n")
    return 0 if allowed else 2


if __name__ == "__main__":
    sys.exit(gate(sys.argv[1], float(sys.argv[2])))
