"""Sorts an agent's errors into outages, usage limits and refusals."""

import json
import re

from gauntlet import AgentError, Fault, one_line, parse_reset_time

_LOGIN_REQUIRED = -32000
_STATUS = re.compile(r"(?i)(?:^|\b(?:HTTP|status|code|error)\W{1,4})([45]\d\d)\b", re.MULTILINE)
_BILLING = re.compile(
    r"(?i)insufficient.(quota|balance|credits|funds)|credit balance|out of credits|arrearage"
)
# The agents retry a rate limit by themselves, so one that they report has lasted.
_LIMIT = re.compile(r"(?i)rate.?limit|usage limit|quota|too many requests|resource.exhausted")
_LOGIN = re.compile(
    r"(?i)unauthori[sz]ed|authenticat|forbidden|(invalid|incorrect|missing)\W+(\S+ )?(api.?)?key"
    r"|api.?key (is )?(missing|not valid|invalid)"
)
_BAD_REQUEST = re.compile(
    r"(?i)context (window|length)|prompt is too long|model.{0,60}(not found|does not exist)"
)
_RESET = re.compile(r"(?i)(?:try again|resets?) at (.+)")
_STOPS: dict[str, tuple[Fault, str]] = {
    "max_tokens": ("refused", "the model ran out of tokens; split the task, or use another model"),
    "max_turn_requests": ("budget", "it reached its own limit on requests to the model"),
    "refusal": ("refused", "the model refused; reword the task, or use another model"),
    "cancelled": ("unavailable", "it cancelled the turn"),
}


def classify(
    code: object, message: str, data: object, *, login: str, otherwise: Fault
) -> AgentError:
    """`login` says how to log in. Some agents give an HTTP status as `code`, and some give none."""
    details = data.get("details", data) if isinstance(data, dict) else data
    details = details if isinstance(details, str) else json.dumps(details) if details else ""
    text = one_line(f"{message} {details}", 400)
    found = _STATUS.search(f"{message}\n{details}")
    status = code if isinstance(code, int) and code >= 400 else int(found[1]) if found else None
    if status == 402 or _BILLING.search(text):
        return AgentError("refused", f"{text}; check the account's billing")
    if status == 429 or (status in (None, 403) and _LIMIT.search(text)):
        reset = _RESET.search(text)
        retry_at = parse_reset_time(reset[1]) if reset else None
        return AgentError("usage_limit", text, retry_at=retry_at)
    if status and (status >= 500 or status in (408, 409)):
        return AgentError("unavailable", text)
    if status in (401, 403) or code == _LOGIN_REQUIRED or _LOGIN.search(text):
        return AgentError("refused", f"{text}; {login}")
    if status or _BAD_REQUEST.search(text):
        return AgentError("refused", f"{text}; correct the profile or the prompt")
    return AgentError(otherwise, text)


def for_stop_reason(reason: str) -> AgentError:
    return AgentError(*_STOPS[reason])
