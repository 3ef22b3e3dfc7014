"""What Codex's error prose means for the run. Only its own error events are consulted."""

import re

from gauntlet import AgentError, Fault, parse_reset_time

_USAGE_LIMIT = re.compile(r"hit your usage limit|Quota exceeded")
_RESET = re.compile(r"try again at (.+)", re.IGNORECASE)
_REMEDIES = {
    r"status 40[13]\b": "log in with `codex login`, or correct the key",
    r"Missing environment variable": "export it",
    r"status 4(?!08|09|29)\d\d\b|^\s*\{|context window": "correct the profile or the prompt",
}
_BROKEN_SERVER = re.compile(r"MCP servers failed to initialize: ([\w-]+)")
_PASSING_AT_START = re.compile(r"models cache")


def classify(message: str) -> AgentError:
    """For a turn that began and then failed."""
    if _USAGE_LIMIT.search(message):
        reset = _RESET.search(message)
        return AgentError(
            "usage_limit", message, retry_at=parse_reset_time(reset[1]) if reset else None
        )
    for pattern, remedy in _REMEDIES.items():
        if re.search(pattern, message):
            return AgentError("refused", f"{message}; {remedy}")
    return AgentError("unavailable", message)


def classify_start(stderr: str) -> AgentError:
    """For a process that ended before it began a conversation."""
    if "no rollout found" in stderr:
        return AgentError("session_lost", stderr)
    if server := _BROKEN_SERVER.search(stderr):
        problem = f"the MCP server {server[1]!r} did not start"
        return AgentError("refused", f"{problem}; try its command or URL by hand")
    fault: Fault = "unavailable" if _PASSING_AT_START.search(stderr) else "refused"
    return AgentError(fault, f"codex did not start: {stderr}")
