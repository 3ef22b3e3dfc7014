"""A real console process, and a plain HTTP client for it."""

import json
import os
import re
from dataclasses import dataclass
from html import unescape
from http.client import HTTPConnection, HTTPMessage
from urllib.parse import urlencode

TOKEN = "dummy-console-token"


def words_of(html):
    """A page as one line of text."""
    return " ".join(unescape(re.sub("<[^>]*>", " ", html)).split())


def in_order(text, *parts):
    return re.search(".*".join(map(re.escape, parts)), text, re.DOTALL)


@dataclass
class Reply:
    status: int
    headers: HTTPMessage
    body: str

    @property
    def json(self):
        return json.loads(self.body)

    @property
    def words(self):
        return words_of(self.body)

    def field(self, name):
        return re.search(f'name="{name}" value="([^"]*)"', self.body)[1]

    @property
    def actions(self):
        return re.findall(r'action="/runs/[^/]*/do/(\w+)"', self.body)


class Console:
    def __init__(self, scratch, port=0):
        os.environ["GAUNTLET_WEB_TOKEN"] = TOKEN
        self.process = scratch.spawn("serve", "--no-browser", f"--port={port}")
        greeting = self.process.stdout.readline()
        assert greeting.startswith("The console is at "), greeting + self.process.stdout.read()
        self.url = greeting.split()[-1].rstrip("/")
        self.port = int(self.url.rpartition(":")[2])
        self.cookie = self.ask(f"/?p={TOKEN}").headers["Set-Cookie"].partition(";")[0]

    def connect(self, path, body=None, **headers):
        connection = HTTPConnection("127.0.0.1", self.port, timeout=60)
        named = {name.replace("_", "-"): value for name, value in headers.items()}
        connection.request("GET" if body is None else "POST", path, body, named)
        return connection.getresponse()

    def ask(self, path, body=None, **headers):
        """No page that any test sees may show the name of a state, such as `parked_gate`."""
        with self.connect(path, body, **headers) as response:
            reply = Reply(response.status, response.headers, response.read().decode())
        if reply.headers.get_content_type() == "text/html":
            assert not re.search("parked_|in_progress|orphaned|indeterminate", reply.words), path
        return reply

    def api(self, path, body=None):
        sent = None if body is None else json.dumps(body)
        return self.ask(f"/api/runs{path}", sent, X_Gauntlet_Token=TOKEN)

    def page(self, path):
        return self.ask(path, Cookie=self.cookie, Accept="text/html")

    def broken_links(self, start):
        """Follow every link and redirect from a page. Returns the status of each that fails."""
        waiting, statuses = [start], {}
        while waiting:
            if (path := waiting.pop()) not in statuses:
                reply = self.page(path)
                statuses[path] = reply.status
                waiting += map(unescape, re.findall('<a [^>]*href="(/[^"#]*)', reply.body))
                waiting += reply.headers.get_all("Location", [])
        return {path: status for path, status in statuses.items() if status >= 400}

    def submit(self, shown, label, slug="feature", **fields):
        """Send a form of the page `shown`, as a browser would."""
        hidden = {name: shown.field(name) for name in ("csrf", "seen")}
        return self.post(f"/runs/{slug}/do/{label}", hidden | fields)

    def post(self, path, fields):
        return self.ask(
            path,
            urlencode(fields, doseq=True),
            Cookie=self.cookie,
            Accept="text/html",
            Content_Type="application/x-www-form-urlencoded",
        )
