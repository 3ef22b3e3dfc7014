"""Tells a whole reply from one that was cut off, withheld or left empty."""

import json
import re
from contextlib import suppress
from typing import Any

from gauntlet import AgentError, Usage, one_line

_BROKE_OFF = re.compile(r"(?i)error|abort|cancel|timeout|malformed|insufficient|unfinished")


def usage_of(response: Any) -> Usage:
    usage = response.usage
    return Usage(
        input_tokens=usage.prompt_tokens or 0,
        output_tokens=usage.completion_tokens or 0,
        cached_input_tokens=getattr(usage.prompt_tokens_details, "cached_tokens", None) or 0,
        cost_usd=response._hidden_params.get("response_cost"),
    )


def text_of(response: Any) -> str:
    return (response.choices[0].message.content or "") if response.choices else ""


def check_whole(response: Any, raw_body: object) -> None:
    """Raise `AgentError` unless the model ended its reply itself, and said something."""
    if not response.choices:
        raise AgentError("unavailable", "the provider's answer holds no reply")
    choice = response.choices[0]
    reason = _own_reason(choice, raw_body)
    if refusal := _extra(choice.message, "refusal"):
        raise AgentError("refused", f"the model refused: {one_line(refusal)}")
    if choice.finish_reason == "content_filter":
        raise AgentError("refused", f"the provider's content filter stopped the reply ({reason})")
    if choice.finish_reason == "length":
        remedy = "raise the profile's max_tokens or the model's context, or use a stronger model"
        raise AgentError("refused", f"the reply was cut off ({reason}); {remedy}")
    if _BROKE_OFF.search(reason):
        raise AgentError("unavailable", f"the provider broke off the reply ({reason})")
    if choice.message.tool_calls:
        raise AgentError("unavailable", "the model called a tool, but it has none")
    if not text_of(response).strip():
        raise AgentError("unavailable", "the reply is empty")


def _own_reason(choice: Any, raw_body: object) -> str:
    """The provider's word for why the reply ended. LiteLLM turns most failures into `stop`."""
    with suppress(ValueError):
        match json.loads(raw_body) if isinstance(raw_body, str) else raw_body:
            case {"done": False}:
                return "unfinished"
            case {"stopReason": str(why)} | {"stop_reason": str(why)} | {"finish_reason": str(why)}:
                return why
    return _extra(choice, "native_finish_reason") or str(choice.finish_reason)


def _extra(part: Any, name: str) -> str:
    fields = getattr(part, "provider_specific_fields", None) or {}
    return str(getattr(part, name, None) or fields.get(name) or "")
