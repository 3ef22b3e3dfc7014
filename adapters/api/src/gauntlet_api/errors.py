"""Sorts a failed request into an outage, a usage limit, or an error that waiting cannot fix."""

import re
from collections.abc import Iterator, Mapping
from datetime import UTC, datetime, timedelta
from email.utils import parsedate_to_datetime

from gauntlet import AgentError, Fault

_SHORTEN = "give the model a larger context, or lower review_part_kb or rubric.part_chars"

_RETRYABLE_STATUSES = (408, 409, 424, 429, 498)
_NO_LOGIN = re.compile(r"(?i)credential|api.key|reauthenticat|invalid_grant|AADSTS")
_TOO_LARGE_A_MODEL = "requires more system memory"
_OUT_OF_MONEY = re.compile(
    r"(?i)insufficient.(quota|balance)|credit.balance|spend(ing)?.(limit|cap)|API usage limits"
    r"|credits are depleted|exceeded_current_quota"
)
# Google's answer if the plan does not include the model.
_NO_QUOTA_AT_ALL = re.compile(r"\blimit: 0\b")
_TOO_LONG = re.compile(r"(?i)request too large|exceeds the (available )?context (length|size)")
_LONG_WINDOW = re.compile(r"(?i)per.?(day|week|month)|daily|weekly|monthly|usage limit")
_SHORT_WINDOW = re.compile(r"(?i)per.?(min|sec)")
_DELAY = re.compile(r"(?:try again in |retry in |retryDelay\W+)((?:[\d.]+(?:ms|[hms]))+)")
_SECONDS = {"h": 3600, "m": 60, "s": 1, "ms": 0.001}


def classify(error: Exception) -> AgentError:
    """LiteLLM's own classes mislead: it reports a missing login as a server's error, for one."""
    # It appends a traceback to errors that it does not know.
    message = str(error).partition("\nTraceback (most recent call last)")[0]
    status, body, headers = _http_error(error)
    said = f"{message} {body}"
    kinds = {kind.__name__ for cause in _causes(error) for kind in type(cause).__mro__}
    if "ReadTimeout" in kinds:
        return AgentError("unavailable", "no reply in time; if the model is slow, raise timeout_s")
    if status is None and "TransportError" in kinds:
        return AgentError("unavailable", message)
    if status is None and ("ImportError" in kinds or _NO_LOGIN.search(message)):
        return AgentError("refused", message)
    # An error may also come in the body of a successful answer.
    status = status or getattr(error, "status_code", None)
    if not isinstance(status, int) or _TOO_LARGE_A_MODEL in said:
        return AgentError("refused", message)
    if _TOO_LONG.search(said) or (status != 429 and "ContextWindowExceededError" in kinds):
        return AgentError("refused", f"the prompt is too long; {_SHORTEN} ({message})")
    fault: Fault = "unavailable" if status >= 500 or status in _RETRYABLE_STATUSES else "refused"
    if status == 429:
        fault = _kind_of_limit(said)
    return AgentError(fault, message, retry_at=_retry_at(headers) or _delay_in(said, fault))


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    seen = set()
    while error is not None and id(error) not in seen:
        seen.add(id(error))
        yield error
        error = error.__cause__ or error.__context__


def _http_error(error: Exception) -> tuple[int | None, str, Mapping[str, str]]:
    """The status, body and headers that the provider really sent, if it sent an error."""
    for cause in _causes(error):
        if any(kind.__name__ == "HTTPStatusError" for kind in type(cause).__mro__):
            response = cause.response  # type: ignore[attr-defined]
            return response.status_code, response.text, response.headers
    return None, "", {}


def _kind_of_limit(said: str) -> Fault:
    if _OUT_OF_MONEY.search(said) or _NO_QUOTA_AT_ALL.search(said):
        return "refused"
    if _LONG_WINDOW.search(said):
        return "usage_limit"
    if "exceeded your current quota" in said.lower() and not _SHORT_WINDOW.search(said):
        return "usage_limit"
    return "unavailable"


def _retry_at(headers: Mapping[str, str]) -> datetime | None:
    """`Retry-After` is a number of seconds or a date."""
    value = headers.get("retry-after", "")
    try:
        if value[:1].isdigit():
            return datetime.now(UTC) + timedelta(seconds=float(value))
        return parsedate_to_datetime(value).astimezone(UTC)
    except (ValueError, OverflowError):
        return None


def _delay_in(said: str, fault: Fault) -> datetime | None:
    """Some providers give the delay only in the body, as in `try again in 7m12.5s`."""
    found = _DELAY.search(said)
    if found is None:
        return None
    try:
        parts = re.findall(r"([\d.]+)(ms|[hms])", found[1])
        seconds = sum(float(count) * _SECONDS[unit] for count, unit in parts)
        # Google names the end of the minute even when the day's quota is used up.
        if fault == "usage_limit" and seconds <= 60:
            return None
        return datetime.now(UTC) + timedelta(seconds=seconds)
    except (ValueError, OverflowError):
        return None
