"""Converts a provider's error to an `AgentError`."""

import re
from collections.abc import Mapping
from datetime import UTC, datetime, timedelta
from email.utils import parsedate_to_datetime

from gauntlet import AgentError, Fault

_RETRYABLE_STATUSES = (408, 409, 429)
_OUT_OF_MONEY = re.compile(r"(?i)insufficient_quota|credit.balance|spend.limit|API usage limits")


def classify(error: Exception) -> AgentError:
    status, message = getattr(error, "status_code", None) or 500, str(error)
    fault: Fault = "unavailable" if status >= 500 or status in _RETRYABLE_STATUSES else "refused"
    if status == 429 and _OUT_OF_MONEY.search(f"{message} {getattr(error, 'body', '')}"):
        fault = "refused"
    elif status == 429 and "exceeded your current quota" in message.lower():
        fault = "usage_limit"
    response = getattr(error, "response", None)
    headers = getattr(error, "litellm_response_headers", None) or getattr(response, "headers", {})
    return AgentError(fault, message, retry_at=_retry_at(headers))


def _retry_at(headers: Mapping[str, str]) -> datetime | None:
    """`Retry-After` is a number of seconds or a date."""
    value = headers.get("retry-after", "")
    try:
        if value[:1].isdigit():
            return datetime.now(UTC) + timedelta(seconds=float(value))
        return parsedate_to_datetime(value).astimezone(UTC)
    except (ValueError, OverflowError):
        return None
