"""The scripted model server."""

import json
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from http.server import BaseHTTPRequestHandler
from socketserver import ThreadingTCPServer
from typing import Any, Self

import attrs

from gauntlet.scripted_model import _wire
from gauntlet.scripted_model._wire import Call, Json, Say


@attrs.frozen
class Refuse:
    """An HTTP error. `error` adds fields, such as `type` and `code`, to its body."""

    status: int
    message: str = "scripted refusal"
    error: Mapping[str, Any] = attrs.Factory(dict)
    headers: Mapping[str, str] = attrs.Factory(dict)


@attrs.frozen
class ModelRequest:
    """A request that the server received.

    `api` is `messages` (Claude Code), `responses` (Codex), `completions` (LiteLLM and others), or
    `streamGenerateContent` or `generateContent` (Gemini).
    """

    api: str
    headers: Mapping[str, str]
    body: Json

    @property
    def text(self) -> str:
        """Every string in the conversation so far."""
        return "\n".join(_strings(self._conversation))

    @property
    def tool_results(self) -> int:
        """How many of the model's tool calls have been answered so far."""
        kinds = ("tool_result", "function_call_output", "custom_tool_call_output")
        entries = [entry for entry in self._conversation if isinstance(entry, dict)]
        return (
            sum(self.text.splitlines().count(kind) for kind in kinds)
            + sum(entry.get("role") == "tool" for entry in entries)
            + sum("functionResponse" in part for it in entries for part in it.get("parts", ()))
        )

    @property
    def _conversation(self) -> Any:
        return next(filter(None, map(self.body.get, ("messages", "input", "contents"))), ())


Answer = Say | Call | Refuse
Script = Sequence[Answer] | Callable[[ModelRequest], Answer]


class ModelServer(ThreadingTCPServer):
    """A model API on loopback, at `url`. Use it as a context manager.

    `script` is a function from a request to an answer, or a list of answers whose last one repeats.
    `requests` lists the requests so far.
    """

    daemon_threads = True

    def __init__(self, script: Script) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url: str = f"http://127.0.0.1:{self.server_address[1]}"
        self.requests: list[ModelRequest] = []
        self.script = script
        self._lock = threading.Lock()

    def __enter__(self) -> Self:
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self.shutdown()
        self.server_close()

    def answer(self, request: ModelRequest) -> Answer:
        with self._lock:
            self.requests.append(request)
            count = len(self.requests)
        script = self.script
        return script(request) if callable(script) else script[min(count, len(script)) - 1]


class _Handler(BaseHTTPRequestHandler):
    disable_nagle_algorithm = True
    server: ModelServer

    def handle(self) -> None:
        with suppress(ConnectionError):
            super().handle()

    def do_POST(self) -> None:
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        api = self.path.partition("?")[0].rpartition("/")[2].rpartition(":")[2]
        if api not in _wire.FORMATS:
            self.send_error(404)
            return
        headers = {name.lower(): value for name, value in self.headers.items()}
        answer = self.server.answer(ModelRequest(api, headers, body))
        if isinstance(answer, Refuse):
            error = {"type": "api_error", "message": answer.message, **answer.error}
            self._send(answer.status, {"type": "error", "error": error}, answer.headers)
        else:
            self._send(200, _wire.FORMATS[api](answer, body), {})

    def log_message(self, format: str, *args: Any) -> None:  # noqa: A002
        """Requests are kept, not printed."""

    def _send(self, status: int, reply: Json | list[Json], headers: Mapping[str, str]) -> None:
        if isinstance(reply, list):
            kind = "text/event-stream"
            text = "".join(map(_server_sent_event, reply))
            text += "data: [DONE]\n\n" if "choices" in reply[0] else ""
        else:
            kind, text = "application/json", json.dumps(reply)
        self.send_response(status)
        for name, value in {"Content-Type": kind, "Content-Length": len(text), **headers}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(text.encode())


def _server_sent_event(data: Json) -> str:
    name = f"event: {data['type']}\n" if "type" in data else ""
    return f"{name}data: {json.dumps(data)}\n\n"


def _strings(data: object) -> Iterator[str]:
    if isinstance(data, str):
        yield data
    elif isinstance(data, dict | list):
        for child in data.values() if isinstance(data, dict) else data:
            yield from _strings(child)
