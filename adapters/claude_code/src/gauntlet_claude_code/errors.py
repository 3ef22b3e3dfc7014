"""Converts a failed result to an `AgentError`. Only the CLI's own error events are used."""

import re
from collections.abc import Mapping
from datetime import datetime
from typing import Any

from gauntlet import AgentError, parse_reset_time

_USAGE_LIMIT = re.compile(r"(?i)hit your [\w -]*limit|usage limit reached|out of extra usage")
_SPEND_LIMIT = re.compile(r"(?i)spend limit|API usage limits|usage credits|disabled by your admin")
_RETRYABLE_STATUSES = (408, 409, 429)
_RESET = re.compile(r"resets (?P<when>[^(]+)(?:\((?P<zone>[\w/+-]+)\))?")
_PASS_ENV = "list the variables that the login needs in the profile's `pass_env`"
_REMEDIES = {
    "authentication_failed": "log in with `claude auth login`, or correct the key; "
    f"for a verifier, export CLAUDE_CODE_OAUTH_TOKEN from `claude setup-token`, or {_PASS_ENV}",
    "cloud_credential_error": f"for a verifier, you may have to {_PASS_ENV}",
    "billing_error": "add credit to the account",
    "invalid_request": "correct the profile or shorten the prompt",
    "model_not_found": "correct the profile's model",
    "oauth_org_not_allowed": "renew the subscription, or use a key",
}


def classify(result: Mapping[str, Any], code: str | None, resets_at: datetime | None) -> AgentError:
    """`code` is from the CLI's last message. `resets_at` is when the usage limit resets."""
    message = result.get("result") or "; ".join(result.get("errors", [])) or "claude stopped early"
    if "No conversation found" in message:
        return AgentError("session_lost", message)
    if result.get("subtype") in ("error_max_turns", "error_max_budget_usd"):
        return AgentError("budget", message)
    if not resets_at and _SPEND_LIMIT.search(message):
        return AgentError("refused", f"{message}; raise the limit or add credit")
    if resets_at or _USAGE_LIMIT.search(message):
        if not resets_at and (reset := _RESET.search(message)):
            resets_at = parse_reset_time(reset["when"], reset["zone"])
        return AgentError("usage_limit", message, retry_at=resets_at)
    if "apiKeyHelper" in message:
        return AgentError("refused", f"{message}; run it by hand, or for a verifier {_PASS_ENV}")
    if code in _REMEDIES:
        return AgentError("refused", f"{message}; {_REMEDIES[code]}")
    status = result.get("api_error_status") or 500
    if status < 500 and status not in _RETRYABLE_STATUSES:
        return AgentError("refused", f"{message}; check the profile and the account")
    return AgentError("unavailable", message)
