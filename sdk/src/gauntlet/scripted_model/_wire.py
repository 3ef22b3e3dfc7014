"""A scripted answer in each provider's wire format. Each reports the same usage."""

import json
import uuid
from collections.abc import Callable
from typing import Any

import attrs

Json = dict[str, Any]

_INPUT, _CACHED, _OUTPUT = 100, 40, 10


@attrs.frozen
class Say:
    """The model's text. It costs 100 tokens of input, 40 of them cached, and 10 of output."""

    text: str


@attrs.frozen
class Call:
    """A tool call, which costs what `Say` does. A free-form tool takes a string as `input`.

    Codex has the tools of an MCP server in a `namespace`, such as `mcp__docs`.
    """

    tool: str
    input: Json | str
    namespace: str | None = None


def _new_id(kind: str) -> str:
    return f"{kind}_{uuid.uuid4().hex[:24]}"


def _messages(answer: Say | Call, request: Json) -> Json | list[Json]:
    block: Json
    if isinstance(answer, Say):
        block, stop = {"type": "text", "text": answer.text}, "end_turn"
        empty: Json = {"text": ""}
        delta = {"type": "text_delta", "text": answer.text}
    else:
        block = {"type": "tool_use", "id": _new_id("toolu"), "name": answer.tool}
        block["input"], stop, empty = answer.input, "tool_use", {"input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(answer.input)}
    usage = {
        "input_tokens": _INPUT - _CACHED,
        "cache_read_input_tokens": _CACHED,
        "output_tokens": _OUTPUT,
    }
    message = {"id": _new_id("msg"), "type": "message", "role": "assistant", "usage": usage}
    message["model"] = request["model"]
    if not request.get("stream"):
        return message | {"content": [block], "stop_reason": stop}
    return [
        {"type": "message_start", "message": message | {"content": []}},
        {"type": "content_block_start", "index": 0, "content_block": block | empty},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": {"stop_reason": stop}, "usage": usage},
        {"type": "message_stop"},
    ]


def _responses(answer: Say | Call, _: Json) -> list[Json]:
    item: Json
    if isinstance(answer, Say):
        content = [{"type": "output_text", "text": answer.text}]
        item = {"type": "message", "id": _new_id("msg"), "role": "assistant", "content": content}
    elif isinstance(answer.input, str):
        item = {"type": "custom_tool_call", "input": answer.input}
    else:
        item = {"type": "function_call", "arguments": json.dumps(answer.input)}
    if isinstance(answer, Call):
        item |= {"call_id": _new_id("call"), "name": answer.tool, "namespace": answer.namespace}
    response = {"id": _new_id("resp")}
    usage = {
        "input_tokens": _INPUT,
        "input_tokens_details": {"cached_tokens": _CACHED},
        "output_tokens": _OUTPUT,
        "total_tokens": _INPUT + _OUTPUT,
    }
    return [
        {"type": "response.created", "response": response},
        {"type": "response.output_item.done", "output_index": 0, "item": item},
        {"type": "response.completed", "response": response | {"usage": usage}},
    ]


def _completions(answer: Say | Call, request: Json) -> Json | list[Json]:
    message: Json = {"role": "assistant", "content": None}
    if isinstance(answer, Say):
        message["content"], reason = answer.text, "stop"
    else:
        function = {"name": answer.tool, "arguments": json.dumps(answer.input)}
        call = {"index": 0, "id": _new_id("call"), "type": "function", "function": function}
        message["tool_calls"], reason = [call], "tool_calls"
    is_streamed = request.get("stream")
    completion = {
        "id": _new_id("chatcmpl"),
        "object": "chat.completion.chunk" if is_streamed else "chat.completion",
        "created": 0,
        "model": request["model"],
        "choices": [
            {"index": 0, "delta" if is_streamed else "message": message, "finish_reason": reason}
        ],
        "usage": {
            "prompt_tokens": _INPUT,
            "prompt_tokens_details": {"cached_tokens": _CACHED},
            "completion_tokens": _OUTPUT,
            "total_tokens": _INPUT + _OUTPUT,
        },
    }
    return [completion] if is_streamed else completion


def _generated(answer: Say | Call, _: Json) -> Json:
    part: Json
    if isinstance(answer, Say):
        part = {"text": answer.text}
    else:
        part = {"functionCall": {"name": answer.tool, "args": answer.input}}
    return {
        "candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}],
        "usageMetadata": {
            "promptTokenCount": _INPUT,
            "cachedContentTokenCount": _CACHED,
            "candidatesTokenCount": _OUTPUT,
            "totalTokenCount": _INPUT + _OUTPUT,
        },
    }


FORMATS: dict[str, Callable[[Say | Call, Json], Json | list[Json]]] = {
    "messages": _messages,
    "responses": _responses,
    "completions": _completions,
    "generateContent": _generated,
    "streamGenerateContent": lambda answer, request: [_generated(answer, request)],
}
