"""HTTP on loopback, behind a token that lasts one drive."""

import json
import secrets
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from socketserver import ThreadingTCPServer
from typing import Any

import gauntlet_judge_hook
from gauntlet import Endpoint, Judge, Verdict, one_line
from gauntlet_judge_service.answers import Answers, Json, Refusal

MAX_REQUEST_BYTES = 16 * 1024 * 1024

_POLL_S = 0.02


class _Server(ThreadingTCPServer):
    daemon_threads = True
    request_queue_size = 128

    def __init__(self, judge: Judge) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.answers = Answers(judge)
        self.token = secrets.token_urlsafe(32)


@contextmanager
def serving(judge: Judge) -> Iterator[Endpoint]:
    with _Server(judge) as server:
        threading.Thread(target=server.serve_forever, args=(_POLL_S,), daemon=True).start()
        judge.endpoint = Endpoint(
            url=f"http://127.0.0.1:{server.server_address[1]}",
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
    server: _Server

    def handle(self) -> None:
        with suppress(ConnectionError):
            super().handle()

    def do_GET(self) -> None:
        if self.path == "/healthz":
            self._send(HTTPStatus.OK, {"status": "ok"})
        else:
            self._send(HTTPStatus.NOT_FOUND, {"error": "no such route"})

    def do_POST(self) -> None:
        answers = self.server.answers
        try:
            request = self._read_request()
            if self.path == "/decide":
                self._send(HTTPStatus.OK, answers.decide(request))
            elif self.path.startswith("/hook/"):
                verdict, answer = answers.hook(self.path.removeprefix("/hook/"), request)
                self._send(HTTPStatus.OK, answer, verdict)
            else:
                raise Refusal(HTTPStatus.NOT_FOUND, "no such route")
        except Refusal as refusal:
            self.close_connection = True
            denial = Verdict(allow=False, reason=str(refusal))
            self._send(refusal.status, {"error": str(refusal)}, denial)

    def log_message(self, format: str, *args: Any) -> None:  # noqa: A002
        """The audit log is the record."""

    def _read_request(self) -> Json:
        length = self.headers.get("Content-Length", "")
        if not length.isdecimal() or len(length) > 9 or int(length) > MAX_REQUEST_BYTES:
            raise Refusal(HTTPStatus.REQUEST_ENTITY_TOO_LARGE, "send at most 16 MiB, with a length")
        body = self.rfile.read(int(length))
        token = self.headers.get("X-Gauntlet-Token", "")
        if not secrets.compare_digest(token.encode(), self.server.token.encode()):
            raise Refusal(HTTPStatus.UNAUTHORIZED, "the judge's token is missing or wrong")
        try:
            request = json.loads(body)
        except (ValueError, RecursionError):
            request = None
        if not isinstance(request, dict):
            raise Refusal(HTTPStatus.BAD_REQUEST, "the request is not a JSON object")
        return request

    def _send(self, status: HTTPStatus, answer: Json, verdict: Verdict | None = None) -> None:
        body = json.dumps(answer).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        if verdict:
            # The hook client reads these two, which spares it the import of a JSON parser.
            self.send_header("X-Gauntlet-Decision", "allow" if verdict.allow else "deny")
            self.send_header("X-Gauntlet-Reason", json.dumps(one_line(verdict.reason, 1000)))
        self.end_headers()
        self.wfile.write(body)
