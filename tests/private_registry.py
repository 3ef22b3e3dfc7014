"""A package registry on the loopback, which wants a login and has one package for each tool."""

import base64
import hashlib
import io
import json
import tarfile
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from sample_projects import MAVEN_REPOSITORY

USER, LOGIN = "reader", "login-7f3a91c2d5e8"
_ACCEPTED = (
    *(LOGIN, f"Bearer {LOGIN}"),
    f"Basic {base64.b64encode(f'{USER}:{LOGIN}'.encode()).decode()}",
)
_ARCHIVES = (".tgz", ".whl", ".zip", "/download", ".jar")
_WHEEL = "secretive-1.0-py3-none-any.whl"


class Registry(ThreadingHTTPServer):
    """`downloads` are the archives that it has sent. Go sends no login over plain HTTP."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.host = f"127.0.0.1:{self.server_address[1]}"
        self.url = f"http://{self.host}"
        self.url_with_login = f"http://{USER}:{LOGIN}@{self.host}"
        self.files = _npm(self.url) | _python() | _go() | _cargo(self.url)
        self.downloads = []

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    disable_nagle_algorithm = True

    def do_GET(self):
        content = self.server.files.get(self.path) or _from_maven(self.path)
        if self.headers["Authorization"] not in _ACCEPTED and not self.path.startswith("/go/"):
            return self._send(401, b"", {"WWW-Authenticate": 'Basic realm="registry"'})
        if content is None:
            return self._send(404, b"", {})
        if self.path.endswith(_ARCHIVES):
            self.server.downloads.append(self.path)
        kind = "text/html" if self.path.endswith("/") else "application/octet-stream"
        return self._send(200, content, {"Content-Type": kind, "Cache-Control": "max-age=9999"})

    def do_HEAD(self):
        self._send(405, b"", {})

    def log_message(self, *_):
        """Requests are not printed."""

    def _send(self, status, content, headers):
        self.send_response(status)
        for name, value in {**headers, "Content-Length": len(content)}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content)


def _npm(url):
    manifest = {"name": "secretive", "version": "1.0.0"}
    archive = _tar({"package/package.json": json.dumps(manifest), "package/index.js": ""})
    integrity = f"sha512-{base64.b64encode(hashlib.sha512(archive).digest()).decode()}"
    dist = {"tarball": f"{url}/npm/secretive.tgz", "integrity": integrity}
    versions = {"versions": {"1.0.0": manifest | {"dist": dist}}, "dist-tags": {"latest": "1.0.0"}}
    listing = json.dumps({"name": "secretive", **versions})
    return {"/npm/secretive": listing.encode(), "/npm/secretive.tgz": archive}


def _python():
    info = "secretive-1.0.dist-info"
    wheel = {
        "secretive.py": "",
        f"{info}/METADATA": "Metadata-Version: 2.1\nName: secretive\nVersion: 1.0\n",
        f"{info}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        f"{info}/RECORD": "",
    }
    page = f'<!DOCTYPE html><a href="/{_WHEEL}">{_WHEEL}</a>'
    return {"/simple/secretive/": page.encode(), f"/{_WHEEL}": _zip(wheel)}


def _go():
    module, manifest = "example.com/secretive", "module example.com/secretive\n"
    files = {f"{module}@v1.0.0/go.mod": manifest, f"{module}@v1.0.0/a.go": "package secretive\n"}
    parts = {"info": b'{"Version": "v1.0.0"}', "mod": manifest.encode(), "zip": _zip(files)}
    return {f"/go/{module}/@v/v1.0.0.{suffix}": content for suffix, content in parts.items()}


def _cargo(url):
    manifest = '[package]\nname = "secretive"\nversion = "1.0.0"\n'
    crate = _tar({"secretive-1.0.0/Cargo.toml": manifest, "secretive-1.0.0/src/lib.rs": ""})
    entry = {"name": "secretive", "vers": "1.0.0", "deps": [], "features": {}}
    entry["cksum"] = hashlib.sha256(crate).hexdigest()
    return {
        "/cargo/config.json": json.dumps({"dl": f"{url}/crates", "auth-required": True}).encode(),
        "/cargo/se/cr/secretive": json.dumps(entry).encode(),
        "/crates/secretive/1.0.0/download": crate,
    }


def _from_maven(path):
    file = Path(MAVEN_REPOSITORY, path.removeprefix("/maven/"))
    return file.read_bytes() if path.startswith("/maven/") and file.is_file() else None


def _zip(files):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for name, text in files.items():
            archive.writestr(name, text)
    return content.getvalue()


def _tar(files):
    content = io.BytesIO()
    with tarfile.open(fileobj=content, mode="w:gz") as archive:
        for name, text in files.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(text)
            archive.addfile(entry, io.BytesIO(text.encode()))
    return content.getvalue()
