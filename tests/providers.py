"""A server on loopback that gives a fixed answer, and each provider's form of a reply."""

import json
import os
import socket
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest


class Handler(BaseHTTPRequestHandler):
    disable_nagle_algorithm = True

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        # LiteLLM asks Ollama about the model, to price it.
        status, body = (404, {}) if self.path == "/api/show" else self.server.answer
        if self.path != "/api/show":
            self.server.requests.append((str(self.headers), request))
        if status is None:
            return
        text = (body if isinstance(body, str) else json.dumps(body)).encode()
        self.send_response(status)
        kind = "text/html" if isinstance(body, str) else "application/json"
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(text)))
        self.end_headers()
        self.wfile.write(text)

    def log_message(self, *_):
        pass


@pytest.fixture
def provider(scratch, monkeypatch):
    """Set its `answer` to a status and a body. No other address can be reached."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.url, server.requests = f"http://127.0.0.1:{server.server_port}", []
        strays, resolve, connect = [], socket.getaddrinfo, socket.socket.connect

        def allow(address):
            if tuple(address[:2]) != server.server_address:
                strays.append(address)
                raise ConnectionRefusedError(f"this test may not reach {address}")

        monkeypatch.setattr(socket, "getaddrinfo", lambda *a, **k: allow(a) or resolve(*a, **k))
        monkeypatch.setattr(socket.socket, "connect", lambda s, to: allow(to) or connect(s, to))
        os.environ.update(AWS_EC2_METADATA_DISABLED="true", AWS_ENDPOINT_URL=server.url)
        threading.Thread(target=server.serve_forever, args=(0.005,), daemon=True).start()
        yield server
        server.shutdown()
    assert strays == []


def openai(text="Hello.", reason="stop", **message):
    message = {"role": "assistant", "content": text, **message}
    return {
        "id": "1",
        "object": "chat.completion",
        "created": 1,
        "model": "m",
        "choices": [{"index": 0, "message": message, "finish_reason": reason}],
        "usage": {"prompt_tokens": 7, "completion_tokens": 2, "total_tokens": 9},
    }


def anthropic(text="Hello.", reason="end_turn"):
    return {
        "id": "1",
        "type": "message",
        "role": "assistant",
        "model": "claude-haiku-4-5",
        "content": [{"type": "text", "text": text}] if text else [],
        "stop_reason": reason,
        "usage": {"input_tokens": 7, "output_tokens": 2},
    }


def gemini(text="Hello.", reason="STOP"):
    content = {"content": {"role": "model", "parts": [{"text": text}]}} if text else {}
    return {
        "candidates": [{**content, "finishReason": reason}],
        "usageMetadata": {"promptTokenCount": 7, "candidatesTokenCount": 2, "totalTokenCount": 9},
    }


def bedrock(text="Hello.", reason="end_turn"):
    return {
        "output": {"message": {"role": "assistant", "content": [{"text": text}]}},
        "stopReason": reason,
        "usage": {"inputTokens": 7, "outputTokens": 2, "totalTokens": 9},
    }


def ollama(text="Hello.", reason="stop"):
    ending = {"done": True, "done_reason": reason} if reason else {"done": False}
    message = {"role": "assistant", "content": text}
    return {"model": "m", "message": message, "prompt_eval_count": 7, "eval_count": 2, **ending}
