"""What a failed result means for the run. Only the CLI's own error events are consulted."""

import re
from collections.abc import Mapping
from datetime import datetime
from typing import Any

from gauntlet import AgentError, parse_reset_time

_USAGE_LIMIT = re.compile(r"(?i)hit your [\w ]*limit|usage limit reached|out of extra usage")
_RESET = re.compile(r"resets (?P<when>[^(]+)(?:\((?P<zone>[\w/+-]+)\))?")
_REMEDIES = {
    "authentication_failed": "log in with `claude auth login`, or correct the key; "
    "for a verifier, export CLAUDE_CODE_OAUTH_TOKEN from `claude setup-token`",
    "billing_error": "add credit to the account",
    "invalid_request": "correct the profile or shorten the prompt",
    "model_not_found": "correct the profile's model",
}


def classify(
    result: Mapping[str, Any], code: str | None, limit_ends: datetime | None
) -> AgentError:
    """`code` is from the CLI's closing message, and `limit_ends` from a refusing limit event."""
    message = result.get("result") or "; ".join(result.get("errors", [])) or "claude stopped early"
    if "No conversation found" in message:
        return AgentError("session_lost", message)
    if result.get("subtype") in ("error_max_turns", "error_max_budget_usd"):
        return AgentError("budget", message)
    if limit_ends or _USAGE_LIMIT.search(message):
        if not limit_ends and (reset := _RESET.search(message)):
            limit_ends = parse_reset_time(reset["when"], reset["zone"])
        return AgentError("usage_limit", message, retry_at=limit_ends)
    if code in _REMEDIES:
        return AgentError("refused", f"{message}; {_REMEDIES[code]}")
    return AgentError("unavailable", message)
