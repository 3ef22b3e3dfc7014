"""Forges for tests. Each holds the `scratch` project's `origin`, behind a proxy that can fail.

The users are `bot`, whose token Gauntlet has, `reviewer`, who can write too, and `stranger`.
"""

import getpass
import itertools
import os
import shutil
import socket
import subprocess
import tempfile
from base64 import b64encode
from contextlib import contextmanager, suppress
from pathlib import Path
from unittest.mock import patch

import httpx
import pytest

import gauntlet
from forge_proxy import Proxy, serving
from gauntlet.forges import open_forge
from gauntlet.testing import Scratch
from real_agents import need

USERS = ("owner", "bot", "reviewer", "stranger")
FETCHED = Path(__file__).parents[1] / ".toolchains/conda/bin"
GITEA_CONFIG = """\
I_AM_BEING_UNSAFE_RUNNING_AS_ROOT = true
RUN_USER = {user}
WORK_PATH = {folder}
[database]
DB_TYPE = sqlite3
SQLITE_JOURNAL_MODE = WAL
SQLITE_TIMEOUT = 20000
[log]
LEVEL = Error
[security]
INSTALL_LOCK = true
PASSWORD_HASH_ALGO = pbkdf2_v1
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = {port}
ROOT_URL = http://127.0.0.1:{port}/
OFFLINE_MODE = true
DISABLE_SSH = true
[cron.update_checker]
ENABLED = false
[oauth2]
ENABLED = false
"""


class Hosted:
    """A repository on a forge, and what people do there. They go past the proxy."""

    def __init__(self, scratch, server_url, repository, tokens):
        self.scratch, self.repository, self.tokens = scratch, repository, tokens
        self.server_url, self.token = server_url, tokens["bot"]

    @contextmanager
    def as_origin(self):
        self.proxy = Proxy(self.server_url)
        with (
            serving(self.proxy) as self.url,
            patch("gauntlet.forges._writing._WAITS_S", (0, 0)),
            patch("gauntlet_forge.client._RETRY_WAITS_S", (0, 0)),
        ):
            self.scratch.git("remote", "add", "origin", f"{self.url}/{self.repository}.git")
            self.scratch.configure(forge={"kind": self.kind, "url": self.url})
            os.environ[self.token_variable] = self.token
            self.push_local("main")
            yield self

    @property
    def forge(self):
        """The forge as Gauntlet opens it, for a test to look at what is there."""
        return open_forge(gauntlet.Project(self.scratch.root).config)

    def git(self, verb, *args, by="reviewer", cwd=None):
        """Run a git command that takes the repository's URL as its first argument."""
        login = b64encode(f"{by}:{self.tokens[by]}".encode()).decode()
        header = f"http.extraHeader=Authorization: Basic {login}"
        address = f"{self.server_url}/{self.repository}.git"
        return gauntlet.Git(cwd or self.scratch.root)("-c", header, verb, address, *args)

    def push_local(self, branch):
        """Push one of the scratch project's own branches."""
        self.git("push", branch)
        self.scratch.git("update-ref", f"refs/remotes/origin/{branch}", branch)

    def push(self, branch, files, message="Work by hand", *, by="reviewer"):
        """Commit files in another clone, and return the commit. A new branch starts from main."""
        with tempfile.TemporaryDirectory() as folder:
            git = gauntlet.Git(Path(folder))
            git("init", "--quiet", "--template=")
            self.git("fetch", branch if self.head(branch) else "main", cwd=Path(folder))
            git("checkout", "--quiet", "FETCH_HEAD")
            for name, text in files.items():
                gauntlet.write_text(Path(folder, name), text)
            git("add", "--all")
            identity = ["-c", f"user.name={by}", "-c", f"user.email={by}@example.com"]
            git(*identity, "commit", "--message", message)
            self.git("push", f"HEAD:refs/heads/{branch}", by=by, cwd=Path(folder))
            return git("rev-parse", "HEAD")

    def head(self, branch):
        """The branch's commit on the forge, or None."""
        return self.git("ls-remote", f"refs/heads/{branch}").partition("\t")[0] or None


class OnGitea(Hosted):
    kind, token_variable = "gitea", "GITEA_TOKEN"

    def api(self, method, path, body=None, *, by="reviewer"):
        """A `path` that does not start with a slash is in the repository."""
        path = path if path.startswith("/") else f"/repos/{self.repository}/{path}".rstrip("/")
        answer = httpx.request(
            method,
            f"{self.server_url}/api/v1{path}",
            json=body,
            headers={"Authorization": f"token {self.tokens[by]}"},
            timeout=60,
            verify=False,  # It is plain HTTP, and loading certificates takes a while.
        )
        return answer.raise_for_status().json() if answer.content else answer.raise_for_status()

    def open_issue(self, title, body="", *, by="reviewer"):
        return self.api("POST", "issues", {"title": title, "body": body}, by=by)["number"]

    def comment_on_issue(self, number, body, *, by="reviewer"):
        self.comment(number, body, by=by)

    def is_issue_open(self, number):
        return self.api("GET", f"issues/{number}")["state"] == "open"

    def open_pull_request(self, branch, title="A change", body="", *, by="reviewer"):
        fields = {"head": branch, "base": "main", "title": title, "body": body}
        return self._when_ready("POST", "pulls", fields, by=by)["number"]

    def comment(self, number, body, *, by="reviewer"):
        self.api("POST", f"issues/{number}/comments", {"body": body}, by=by)

    def review(self, number, body, *, by="reviewer", pending=False):
        review = {"event": "PENDING" if pending else "COMMENT", "body": body}
        self.api("POST", f"pulls/{number}/reviews", review, by=by)

    def comment_on_line(self, number, path, line, body, *, by="reviewer", old=False):
        """With `old`, the line is one that the change removes."""
        comment = {"path": path, "old_position" if old else "new_position": line, "body": body}
        head = self.api("GET", f"pulls/{number}")["head"]["sha"]
        review = {"event": "COMMENT", "commit_id": head, "comments": [comment]}
        self.api("POST", f"pulls/{number}/reviews", review, by=by)

    def reply(self, number, thread, body, *, by="reviewer"):
        """Answer in a thread on the code, as `forge.threads` gives it."""
        comment = {"path": thread.path, "new_position": thread.line, "body": body}
        review = {"event": "COMMENT", "commit_id": thread.commit, "comments": [comment]}
        self.api("POST", f"pulls/{number}/reviews", review, by=by)

    def set_status(self, commit, name, state, summary="", *, log=None):
        """`state` is pending, passed or failed. Only the stand-ins can serve a `log`."""
        state = {"passed": "success", "failed": "failure"}.get(state, state)
        status = {"context": name, "state": state, "description": summary}
        self.api("POST", f"statuses/{commit}", status)

    def merge(self, number, how="merge", *, delete_branch=False):
        """`how` is merge or squash."""
        fields = {"Do": how, "delete_branch_after_merge": delete_branch}
        self._when_ready("POST", f"pulls/{number}/merge", fields)

    def close(self, number):
        self.api("PATCH", f"pulls/{number}", {"state": "closed"})

    def make_private(self):
        """From now on, a fetch needs a token too, and `stranger` can do nothing."""
        self.api("PATCH", "", {"private": True}, by="owner")

    def new_token(self, *scopes):
        """Another token for `bot`."""
        token = {"name": " ".join([self.repository, *scopes]), "scopes": scopes}
        address = f"{self.server_url}/api/v1/users/bot/tokens"
        return httpx.post(address, json=token, auth=("bot", "bot-password")).json()["sha1"]

    def _when_ready(self, *request, **options):
        """Gitea refuses for a moment after a push, while it works out what has changed."""
        answers = []

        def is_taken():
            with suppress(httpx.HTTPStatusError):
                answers.append(self.api(*request, **options))
            return answers

        with suppress(TimeoutError):
            Scratch.wait_until(is_taken, 30)
        return answers[0] if answers else self.api(*request, **options)


@pytest.fixture(scope="session")
def gitea_server(tmp_path_factory):
    """A real Gitea: its URL, its users' tokens, and numbers for new repositories."""
    program = shutil.which("gitea", path=FETCHED) or shutil.which("gitea")
    need(program, "gitea, which `make toolchains` fetches")
    folder = tmp_path_factory.mktemp("gitea")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    url, user = f"http://127.0.0.1:{port}", getpass.getuser()
    (folder / "app.ini").write_text(GITEA_CONFIG.format(user=user, folder=folder, port=port))
    command = [program, "--config", folder / "app.ini"]
    env = {"PATH": os.environ["PATH"], "HOME": str(folder), "USER": user}

    def add_user(name):
        flags = [f"--username={name}", f"--email={name}@example.com", f"--password={name}-password"]
        flags += ["--must-change-password=false", "--access-token"]
        said = subprocess.check_output([*command, "admin", "user", "create", *flags], env=env)
        return said.decode().partition("created... ")[2].split()[0]

    def is_up():
        assert server.poll() is None, (folder / "log.txt").read_text()
        with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
            return True

    subprocess.run([*command, "migrate"], env=env, check=True, capture_output=True)
    tokens = {name: add_user(name) for name in USERS}
    with (
        (folder / "log.txt").open("w") as log,
        subprocess.Popen([*command, "web"], env=env, stdout=log, stderr=log) as server,
    ):
        try:
            Scratch.wait_until(is_up)
            yield url, tokens, itertools.count(1)
        finally:
            server.kill()


@pytest.fixture
def gitea(gitea_server, scratch):
    """A new public repository on a real Gitea. `bot` is not its administrator."""
    url, tokens, numbers = gitea_server
    name = f"project-{next(numbers)}"
    hosted = OnGitea(scratch, url, f"owner/{name}", tokens)
    hosted.api("POST", "/user/repos", {"name": name, "default_branch": "main"}, by="owner")
    for user in ("bot", "reviewer"):
        hosted.api("PUT", f"collaborators/{user}", {"permission": "write"}, by="owner")
    with hosted.as_origin():
        Scratch.wait_until(lambda: not hosted.api("GET", "")["empty"])
        yield hosted


@pytest.fixture(params=[pytest.param("gitea", marks=pytest.mark.slow), "github", "gitlab"])
def hosted(request):
    """Each of the forges in turn."""
    return request.getfixturevalue(request.param)
