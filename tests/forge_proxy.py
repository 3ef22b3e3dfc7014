"""A proxy on loopback in front of a forge, which a test can make fail at a chosen write."""

import threading
from contextlib import contextmanager
from http.client import HTTPConnection
from urllib.parse import urlsplit

from werkzeug import Request, Response
from werkzeug.serving import WSGIRequestHandler, make_server

PER_CONNECTION = {"connection", "content-length", "date", "expect", "server", "transfer-encoding"}


class QuietHandler(WSGIRequestHandler):
    def log(self, *_):
        pass


@contextmanager
def serving(app):
    """Serve a WSGI application, and give its URL."""
    server = make_server("127.0.0.1", 0, app, threaded=True, request_handler=QuietHandler)
    threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
    try:
        yield f"http://127.0.0.1:{server.port}"
    finally:
        server.shutdown()


class Proxy:
    """`requests` and `writes` list what has come in, as "METHOD path". A push is a write too."""

    def __init__(self, target):
        self.target = urlsplit(target).netloc
        self.requests, self.writes = [], []
        # While this is set, every request gets a 502.
        self.down = False
        self._faults = {}

    def fail_write(self, nth=1, *, after=False, call=lambda: None):
        """Answer the `nth` write from now with 502: `after` the forge has done it, or instead.

        `call` runs just before that answer, and may kill the client.
        """
        self._faults[len(self.writes) + nth] = (after, call)

    def forget_faults(self):
        self._faults.clear()

    def __call__(self, environ, start_response):
        return self._answer(Request(environ))(environ, start_response)

    def _answer(self, request):
        self.requests.append(f"{request.method} {request.path}")
        body, fault = request.get_data(), None
        if is_write(request):
            self.writes.append(f"{request.method} {request.path}")
            fault = self._faults.pop(len(self.writes), None)
        if fault:
            after, call = fault
            if after:
                self._pass_on(request, body)
            call()
        if fault or self.down:
            return Response("Bad Gateway", 502)
        return self._pass_on(request, body)

    def _pass_on(self, request, body):
        connection = HTTPConnection(self.target, timeout=60)
        try:
            headers = dict(end_to_end(request.headers))
            connection.request(request.method, request.environ["RAW_URI"], body, headers)
            answer = connection.getresponse()
            return Response(answer.read(), answer.status, end_to_end(answer.getheaders()))
        finally:
            connection.close()


def is_write(request):
    if request.path.endswith("/graphql"):
        return request.json["query"].lstrip().startswith("mutation")
    return request.method != "GET" and not request.path.endswith("/git-upload-pack")


def end_to_end(headers):
    return [(name, value) for name, value in headers if name.lower() not in PER_CONNECTION]
