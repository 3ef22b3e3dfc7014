"""Converts a Codex error to an `AgentError`. Only Codex's own error reports are used."""

import re

from gauntlet import AgentError, Fault, parse_reset_time

_USAGE_LIMIT = re.compile(r"hit your usage limit")
_RESET = re.compile(r"try again at (.+)", re.IGNORECASE)
_REMEDIES = {
    r"status 40[13]\b": "log in with `codex login`, or correct the key",
    r"out of credits|spend (cap|limit)|Quota exceeded|upgrade to": "check the account's billing",
    r"Missing environment variable": "export it",
    r"status 4(?!08|09|29)\d\d\b|^\s*\{|context window": "correct the profile or the prompt",
}
# These messages come from the provider, so only Codex's error code tells them from an outage.
_REMEDIES_BY_CODE = {
    **dict.fromkeys(
        ("cyber_policy", "bio_policy", "misalignment_policy_violation", "invalid_prompt"),
        "the provider's policy forbids this request, so reword the task or use another model",
    ),
    "inference_hook_denied": "ask the account's administrator why it was denied",
    "model_not_found": "correct the profile's model",
    "bad_request": "correct the profile or the prompt",
    "unauthorized": "log in with `codex login`, or correct the key",
}
_BROKEN_SERVER = re.compile(r"MCP servers failed to initialize: ([\w-]+)")
_RETRYABLE_AT_START = re.compile(r"models cache")


def classify(message: str, code: str | None) -> AgentError:
    """Classify a turn that started and then failed. `code` comes from the session file."""
    if code in _REMEDIES_BY_CODE:
        return AgentError("refused", f"{message}; {_REMEDIES_BY_CODE[code]}")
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
    """Classify a process that exited before it started a conversation."""
    if "no rollout found" in stderr:
        return AgentError("session_lost", stderr)
    if server := _BROKEN_SERVER.search(stderr):
        problem = f"the MCP server {server[1]!r} did not start"
        return AgentError("refused", f"{problem}; try its command or URL by hand")
    fault: Fault = "unavailable" if _RETRYABLE_AT_START.search(stderr) else "refused"
    return AgentError(fault, f"codex did not start: {stderr}")
