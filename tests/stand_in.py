"""What the stand-ins for GitHub and GitLab share: a real git repository, and what people do."""

import itertools
import re
import subprocess
import zlib
from collections import defaultdict
from contextlib import contextmanager

import attrs
import flask
from flask import request

import gauntlet
from forge_proxy import serving
from forging import USERS, Hosted

WRITERS = ("owner", "bot", "reviewer")


@attrs.define(kw_only=True)
class Note:
    """Its `kind` is comment, review or line. `answers` is the first note of its thread."""

    id: int
    author: str
    body: str
    kind: str = "comment"
    answers: int | None = None
    path: str | None = None
    line: int | None = None
    old: bool = False
    commit: str | None = None
    pending: bool = False
    resolved: bool = False


@attrs.define(kw_only=True)
class Topic:
    """An issue, or a pull request. `heads` are the commits at which its branch has been."""

    number: int
    author: str
    title: str
    body: str
    state: str = "open"
    notes: list[Note] = attrs.Factory(list)
    branch: str | None = None
    base: str = "main"
    draft: bool = False
    from_fork: bool = False
    heads: list[str] = attrs.Factory(list)

    @property
    def head(self):
        return self.heads[-1]


@attrs.frozen(kw_only=True)
class Status:
    """One with a `log` is a job of the forge's own CI. `state` is in the forge's own words."""

    id: int
    name: str
    state: str
    summary: str
    log: str | None
    workflow: int = 1
    allow_failure: bool = False


class StandIn(Hosted):
    """It has the helpers of `OnGitea`. A request that the real forge would not know is a fault."""

    def __init__(self, scratch, folder, repository):
        self.app, self.faults, self.private = flask.Flask(self.kind), [], False
        self.issues, self.pulls, self.statuses = {}, {}, defaultdict(list)
        self.ids, self.numbers = itertools.count(1001), itertools.count(1)
        self.writers = set(WRITERS)
        folder.mkdir()
        self.bare = gauntlet.Git(folder)
        self.bare("init", "--quiet", "--bare", "--initial-branch=main", "--template=")
        self.app.route(f"/{repository}.git/<path:action>", methods=["GET", "POST"])(self._serve_git)
        self.app.errorhandler(500)(self._record_crash)
        tokens = {user: f"{self.kind}-login-of-{user}-0123456789" for user in USERS}
        super().__init__(scratch, "", repository, tokens)

    @contextmanager
    def running(self):
        with serving(self.app) as self.server_url, self.as_origin():
            yield self
        assert self.faults == []

    def open_issue(self, title, body="", *, by="reviewer"):
        issue = Topic(number=next(self.numbers), author=by, title=title, body=body)
        self.issues[issue.number] = issue
        return issue.number

    def comment_on_issue(self, number, body, *, by="reviewer"):
        self.add_note(self.issues[number], by, body)

    def is_issue_open(self, number):
        return self.issues[number].state == "open"

    def open_pull_request(self, branch, title="A change", body="", *, by="reviewer", **fields):
        number = next(self.numbers)
        pull = Topic(number=number, author=by, title=title, body=body, branch=branch, **fields)
        self.pulls[number] = pull
        self._follow_branches()
        return number

    def comment(self, number, body, *, by="reviewer"):
        self.add_note(self.pulls[number], by, body)

    def review(self, number, body, *, by="reviewer", pending=False):
        self.add_note(self.pulls[number], by, body, kind="review", pending=pending)

    def comment_on_line(self, number, path, line, body, *, by="reviewer", old=False):
        pull = self.pulls[number]
        self.add_note(pull, by, body, kind="line", path=path, line=line, old=old, commit=pull.head)

    def reply(self, number, thread, body, *, by="reviewer"):
        self.add_answer(self.pulls[number], self._first_note(number, thread), by, body)

    def resolve(self, number, thread):
        self._first_note(number, thread).resolved = True

    def set_status(self, commit, name, state, summary="", *, log=None, **fields):
        state = {"passed": "success", "failed": self.failure}.get(state, state)
        self.statuses[commit].append(
            Status(id=next(self.ids), name=name, state=state, summary=summary, log=log, **fields)
        )

    def merge(self, number, how="merge", *, delete_branch=False):
        pull = self.pulls[number]
        assert pull.state == "open"
        assert not pull.draft
        tree = self.bare("merge-tree", "--write-tree", pull.base, pull.head)
        parents = ["-p", pull.base] if how == "squash" else ["-p", pull.base, "-p", pull.head]
        identity = ["-c", "user.name=reviewer", "-c", "user.email=reviewer@example.com"]
        merged = self.bare(*identity, "commit-tree", tree, *parents, "-m", pull.title)
        self.bare("update-ref", f"refs/heads/{pull.base}", merged)
        pull.state = "merged"
        for closed in re.findall(r"(?i)\b(?:close[sd]?|fix(?:e[sd])?) #(\d+)", pull.body):
            self.issues[int(closed)].state = "closed"
        if delete_branch:
            self.bare("update-ref", "-d", f"refs/heads/{pull.branch}")

    def close(self, number):
        self.pulls[number].state = "closed"

    def make_private(self):
        self.private = True

    def add_note(self, topic, author, body, **fields):
        topic.notes.append(note := Note(id=next(self.ids), author=author, body=body, **fields))
        return note

    def add_answer(self, topic, first, author, body):
        answer = attrs.evolve(first, id=next(self.ids), author=author, body=body, answers=first.id)
        topic.notes.append(answer)
        return answer

    def user_of(self, token):
        return next((user for user, each in self.tokens.items() if each == token), None)

    def tip(self, branch):
        return self.bare.query("rev-parse", "--verify", "--quiet", f"refs/heads/{branch}")

    def is_open(self, branch):
        return any(pull.branch == branch and pull.state == "open" for pull in self.pulls.values())

    def old_paths(self, pull, commit):
        """Each file of the diff, with the name that it had before."""
        words = iter(
            self.bare("diff", "--name-status", "-z", f"{pull.base}...{commit}").split("\0")
        )
        changes = (
            [next(words) for _ in range(2 if status.startswith("R") else 1)]
            for status in words
            if status
        )
        return {names[-1]: names[0] for names in changes}

    def lines_in_diff(self, pull, commit, path, *, context):
        """The lines of the new file that are added, or within `context` lines of a change."""
        old_path = self.old_paths(pull, commit).get(path, path)
        diff = self.bare("diff", f"-U{context}", f"{pull.base}...{commit}", "--", old_path, path)
        hunks = re.findall(r"(?m)^@@ \S+ \+(\d+)(?:,(\d+))? @@", diff)
        return {int(start) + step for start, count in hunks for step in range(int(count or 1))}

    def _first_note(self, number, thread):
        wanted = int(thread.comments[0].id.lstrip("clr"))
        return next(note for note in self.pulls[number].notes if note.id == wanted)

    def _follow_branches(self):
        for pull in self.pulls.values():
            if pull.state == "open" and (tip := self.tip(pull.branch)) and [tip] != pull.heads[-1:]:
                pull.heads.append(tip)
                self.bare("update-ref", self.pull_ref.format(pull.number), tip)

    def _serve_git(self, action):
        service = request.args.get("service", action)
        login = request.authorization
        user = self.user_of(login.password) if login and login.type == "basic" else None
        is_guarded = self.private or service == "git-receive-pack"
        if user is None and (is_guarded or login):
            return "", 401, {"WWW-Authenticate": 'Basic realm="git"'}
        if is_guarded and user not in self.writers:
            return f"Permission denied to {user}.", 403, {"Content-Type": "text/plain"}
        command = ["git", service.removeprefix("git-"), "--stateless-rpc", self.bare.path]
        if request.method == "GET":
            opening = f"# service={service}\n"
            refs = subprocess.check_output([*command, "--advertise-refs"])
            answer, kind = f"{len(opening) + 4:04x}{opening}0000".encode() + refs, "advertisement"
        else:
            body = request.get_data()
            if request.content_encoding == "gzip":
                body = zlib.decompress(body, wbits=31)
            answer, kind = subprocess.run(command, input=body, capture_output=True).stdout, "result"
            self._follow_branches()
        return answer, {"Content-Type": f"application/x-{service}-{kind}"}

    def _record_crash(self, error):
        self.faults.append(repr(error.original_exception))
        return "", 500


def refuse(status, message, **more):
    flask.abort(flask.make_response({"message": message, **more}, status))


def paged(items, key=None):
    """One page of a list, with a link to the next."""
    size = min(request.args.get("per_page", 20, int), 100)
    number = request.args.get("page", 1, int)
    page = items[(number - 1) * size : number * size]
    link = f'<{request.base_url}?per_page={size}&page={number + 1}>; rel="next"'
    headers = {"Link": link} if number * size < len(items) else {}
    return {key: page, "total_count": len(items)} if key else page, headers
