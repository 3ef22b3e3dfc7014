"""The judge's HTTP server. It listens on loopback and requires a token."""

import json
import secrets
import socket
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from socketserver import ThreadingTCPServer
from typing import Any

import gauntlet_judge_hook
from gauntlet import Endpoint, GauntletError, Judge
from gauntlet_judge_service.handlers import Handlers, HttpError, Json, ScopeFor

MAX_REQUEST_BYTES = 16 * 1024 * 1024
MAX_DEPTH = 50

_POLL_S = 0.02


class _Server(ThreadingTCPServer):
    daemon_threads = True
    allow_reuse_address = True
    request_queue_size = 128

    def __init__(self, host: str, port: int, handlers: Handlers, token: str) -> None:
        self.address_family = socket.AF_INET6 if ":" in host else socket.AF_INET
        super().__init__((host, port), _Handler)
        self.handlers = handlers
        self.token = token


@contextmanager
def serving(
    judge: Judge,
    scope_for: ScopeFor,
    *,
    host: str = "127.0.0.1",
    port: int = 0,
    token: str | None = None,
) -> Iterator[Endpoint]:
    """Serve `judge` until the block ends. By default, use a free port and a new random token."""
    if not gauntlet_judge_hook.is_loopback(host):
        raise GauntletError(f"the judge listens on loopback only, not {host}; use 127.0.0.1")
    try:
        server = _Server(host, port, Handlers(judge, scope_for), token or secrets.token_urlsafe(32))
    except OSError as error:
        problem = f"the judge cannot listen on {host}:{port} ({error.strerror})"
        raise GauntletError(f"{problem}; choose another --port") from None
    with server:
        threading.Thread(target=server.serve_forever, args=(_POLL_S,), daemon=True).start()
        judge.endpoint = Endpoint(
            url=f"http://{f'[{host}]' if ':' in host else host}:{server.server_address[1]}",
            token=server.token,
            client=(sys.executable, "-I", "-S", gauntlet_judge_hook.__file__),
        )
        try:
            yield judge.endpoint
        finally:
            judge.endpoint = None
            server.shutdown()


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    # Buffer the response, so that its headers and body are sent in one packet.
    wbufsize = -1
    server: _Server

    def handle(self) -> None:
        with suppress(ConnectionError):
            super().handle()

    def finish(self) -> None:
        with suppress(ConnectionError):
            super().finish()

    def handle_expect_100(self) -> bool:
        accepted = super().handle_expect_100()
        self.wfile.flush()
        return accepted

    def do_GET(self) -> None:
        if self.path == "/healthz":
            self._send(HTTPStatus.OK, {"status": "ok"})
        else:
            self._send(HTTPStatus.NOT_FOUND, {"error": "no such route"})

    def do_POST(self) -> None:
        handlers = self.server.handlers
        try:
            request = self._read_request()
            if self.path == "/decide":
                self._send(HTTPStatus.OK, handlers.decide(request))
            elif self.path.startswith("/hook/"):
                self._send(HTTPStatus.OK, handlers.hook(self.path.removeprefix("/hook/"), request))
            else:
                raise HttpError(HTTPStatus.NOT_FOUND, "no such route")
        except HttpError as error:
            self._send_error(error.status, str(error))
        except OSError as error:
            self._send_error(HTTPStatus.INTERNAL_SERVER_ERROR, f"the judge failed: {error}")

    def log_message(self, format: str, *args: Any) -> None:  # noqa: A002
        """Log nothing. Decisions go to the audit log."""

    def _read_request(self) -> Json:
        length = self.headers.get("Content-Length", "0")
        if not length.isdecimal() or len(length) > 9 or int(length) > MAX_REQUEST_BYTES:
            raise HttpError(HTTPStatus.REQUEST_ENTITY_TOO_LARGE, "send at most 16 MiB")
        body = self.rfile.read(int(length))
        token = self.headers.get("X-Gauntlet-Token", "")
        if not secrets.compare_digest(token.encode("latin-1"), self.server.token.encode()):
            raise HttpError(HTTPStatus.UNAUTHORIZED, "the judge's token is missing or wrong")
        try:
            request = json.loads(body)
        except (ValueError, RecursionError):
            request = None
        if not isinstance(request, dict) or _nests_deeper(request, MAX_DEPTH):
            problem = f"send a JSON object, nested at most {MAX_DEPTH} deep"
            raise HttpError(HTTPStatus.BAD_REQUEST, problem)
        return request

    def _send_error(self, status: HTTPStatus, reason: str) -> None:
        self.close_connection = True
        self._send(status, {"error": reason})

    def _send(self, status: HTTPStatus, answer: Json) -> None:
        body = json.dumps(answer).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        if self.close_connection:
            self.send_header("Connection", "close")
        self.end_headers()
        self.wfile.write(body)


def _nests_deeper(data: object, levels: int) -> bool:
    if not isinstance(data, dict | list):
        return False
    children = data.values() if isinstance(data, dict) else data
    return levels == 0 or any(_nests_deeper(child, levels - 1) for child in children)
