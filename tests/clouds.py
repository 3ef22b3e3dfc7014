"""Stand-ins on loopback for Bedrock and Vertex, in front of a scripted model."""

import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.request import ProxyHandler, Request, build_opener


class Front(BaseHTTPRequestHandler):
    """It has no Bedrock event stream, so the CLI asks Bedrock again without one."""

    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        if b'"max_tokens":1,' in body:
            # The CLI tries out each model at its start.
            self.reply("application/json", b"{}")
        elif self.path.endswith(("/invoke", ":streamRawPredict")):
            request = json.dumps({"model": "scripted"} | json.loads(body)).encode()
            login = {"Authorization": self.headers.get("Authorization", "")}
            url = f"{self.server.model.url}/v1/messages"
            with build_opener(ProxyHandler({})).open(Request(url, request, login)) as answer:
                self.reply(answer.headers["Content-Type"], answer.read())
        else:
            self.send_error(404)

    def reply(self, kind, body):
        self.send_response(200)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@contextmanager
def cloud_in_front_of(model):
    """Yields the variables that send the CLI to it, and keep its libraries from any other host."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Front) as server:
        server.model = model
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}"
        env = {
            "ANTHROPIC_BEDROCK_BASE_URL": url,
            "ANTHROPIC_VERTEX_BASE_URL": url,
            "AWS_ENDPOINT_URL": url,
            "AWS_EC2_METADATA_DISABLED": "true",
            "GCE_METADATA_HOST": url.removeprefix("http://"),
            "METADATA_SERVER_DETECTION": "none",
            "GOOGLE_CLOUD_PROJECT": "dummy-project",
            "HTTPS_PROXY": url,
        }
        try:
            yield env
        finally:
            server.shutdown()
