"""A stand-in for GitLab, written from its manual. No schema checks it."""

import re
from urllib.parse import quote

import pytest
from flask import g, request

from stand_in import StandIn, paged, refuse

REPOSITORY = "group/team/project"
PROJECT = f"/api/v4/projects/{REPOSITORY}"
ISSUE = f"{PROJECT}/issues/<int:issue>"
PULL = f"{PROJECT}/merge_requests/<int:pull>"
DRAFT = re.compile(r"draft:|\[draft\]|\(draft\)", re.IGNORECASE)
ACCESS_LEVELS = {"owner": 50, "bot": 30, "reviewer": 30, "reporter": 20}


class OnGitLab(StandIn):
    kind, token_variable = "gitlab", "GITLAB_TOKEN"
    pull_ref, failure = "refs/merge-requests/{}/head", "failed"

    def __init__(self, scratch, folder):
        super().__init__(scratch, folder, REPOSITORY)
        self.users = [*self.tokens, "reporter"]
        self.app.before_request(self._check_request)
        for method, rule, view in [
            ("GET", "/api/v4/user", lambda: self._user(g.user)),
            ("GET", "/api/v4/users", self._find_users),
            ("GET", f"{PROJECT}/members/all/<int:user_id>", self._member),
            ("GET", ISSUE, self._get_issue),
            ("GET", f"{ISSUE}/notes", self._list_notes),
            ("GET", f"{PROJECT}/merge_requests", self._list_pulls),
            ("POST", f"{PROJECT}/merge_requests", self._create_pull),
            ("GET", PULL, lambda: self._pull(g.topic)),
            ("PUT", PULL, self._edit_pull),
            ("GET", f"{PULL}/versions", self._list_versions),
            ("GET", f"{PULL}/versions/<int:index>", self._version),
            ("POST", f"{PULL}/notes", self._create_note),
            ("PUT", f"{PULL}/notes/<int:note_id>", self._edit_note),
            ("GET", f"{PULL}/discussions", self._list_discussions),
            ("POST", f"{PULL}/discussions", self._create_discussion),
            ("POST", f"{PULL}/discussions/<discussion>/notes", self._create_answer),
            ("GET", f"{PROJECT}/repository/commits/<commit>/statuses", self._list_statuses),
            ("GET", f"{PROJECT}/jobs/<int:job_id>/trace", self._trace),
        ]:
            self.app.add_url_rule(rule, f"{method} {rule}", view, methods=[method])

    def _check_request(self):
        if not request.path.startswith("/api/"):
            return
        g.user = self.user_of(request.authorization and request.authorization.token)
        if g.user is None:
            refuse(401, "401 Unauthorized")
        is_encoded = quote(REPOSITORY, safe="") in request.environ["RAW_URI"]
        if not request.url_rule or request.path.startswith(PROJECT) != is_encoded:
            self.faults.append(f"{request.method} {request.environ['RAW_URI']}")
            refuse(404, "404 Not Found")
        if self.private and g.user not in self.writers:
            refuse(404, "404 Project Not Found")
        if request.method != "GET":
            if g.user not in self.writers:
                refuse(403, "403 Forbidden")
            text = request.json.get("body") or request.json.get("description") or ""
            self.faults += re.findall(r"(?m)^/\w+.*", re.sub(r"(?ms)^(`{3,}).*?^\1", "", text))
        for name, topics in ("pull", self.pulls), ("issue", self.issues):
            if name in request.view_args:
                g.topic = topics.get(request.view_args.pop(name)) or refuse(404, "404 Not found")

    def _user(self, name):
        return {"id": self.users.index(name), "username": name, "state": "active"}

    def _find_users(self):
        return [self._user(name) for name in self.users if name == request.args["username"]]

    def _member(self, user_id):
        level = ACCESS_LEVELS.get(self.users[user_id]) or refuse(404, "404 Not found")
        return self._user(self.users[user_id]) | {"access_level": level}

    def _get_issue(self):
        url = f"{self.url}/{REPOSITORY}/-/issues/{g.topic.number}"
        return {"web_url": url, "title": g.topic.title, "description": g.topic.body or None}

    def _note(self, note):
        fields = {
            "id": note.id,
            "body": note.body,
            "author": self._user(note.author),
            "system": note.kind == "system",
            "internal": note.kind == "internal",
        }
        if note.kind == "line":
            fields["resolved"] = note.resolved
            fields["position"] = {
                "head_sha": note.commit,
                "new_path": note.path,
                "new_line": None if note.old else note.line,
                "old_line": note.line if note.old else None,
            }
        return fields

    def _find(self, note_id):
        found = (note for note in g.topic.notes if note.id == note_id)
        return next(found, None) or refuse(404, "404 Not found")

    def _list_notes(self):
        notes = list(map(self._note, g.topic.notes))
        return paged(notes if request.args.get("sort") == "asc" else notes[::-1])

    def _create_note(self):
        return self._note(self.add_note(g.topic, g.user, request.json["body"])), 201

    def _edit_note(self, note_id):
        self._find(note_id).body = request.json["body"]
        return self._note(self._find(note_id))

    def _list_discussions(self):
        threads = {}
        for note in g.topic.notes:
            if not note.pending:
                threads.setdefault(note.answers or note.id, []).append(self._note(note))
        return paged([{"id": f"{first:040x}", "notes": notes} for first, notes in threads.items()])

    def _create_answer(self, discussion):
        first = self._find(int(discussion, 16))
        return self._note(self.add_answer(g.topic, first, g.user, request.json["body"])), 201

    def _create_discussion(self):
        pull, position = g.topic, request.json["position"]
        commit, path, line = position["head_sha"], position["new_path"], position["new_line"]
        version = self._version(pull.heads.index(commit))
        # A line that has not changed would need its old number too.
        if (
            line not in self.lines_in_diff(pull, commit, path, context=0)
            or position["old_path"] != self.old_paths(pull, commit)[path]
            or position["base_sha"] != version["base_commit_sha"]
            or position["start_sha"] != version["start_commit_sha"]
        ):
            refuse(400, '400 Bad request - Note {:line_code=>["must be a valid line code"]}')
        place = {"path": path, "line": line, "commit": commit}
        note = self.add_note(pull, g.user, request.json["body"], kind="line", **place)
        return {"id": f"{note.id:040x}", "notes": [self._note(note)]}, 201

    def _list_versions(self):
        heads = enumerate(g.topic.heads)
        return paged([{"id": index, "head_commit_sha": head} for index, head in heads][::-1])

    def _version(self, index):
        pull, head = g.topic, g.topic.heads[index]
        paths = self.old_paths(pull, head).items()
        return {
            "head_commit_sha": head,
            "base_commit_sha": self.bare("merge-base", pull.base, head),
            "start_commit_sha": self.tip(pull.base),
            "diffs": [{"new_path": new, "old_path": old} for new, old in paths],
        }

    def _pull(self, pull):
        return {
            "iid": pull.number,
            "web_url": f"{self.url}/{REPOSITORY}/-/merge_requests/{pull.number}",
            "author": self._user(pull.author),
            "title": pull.title,
            "description": pull.body or None,
            "state": "opened" if pull.state == "open" else pull.state,
            "draft": pull.draft,
            "sha": pull.head,
            "source_branch": pull.branch,
            "target_branch": pull.base,
            "source_project_id": 2 if pull.from_fork else 1,
            "target_project_id": 1,
        }

    def _list_pulls(self):
        branch = request.args["source_branch"]
        return paged([self._pull(p) for p in reversed(self.pulls.values()) if p.branch == branch])

    def _create_pull(self):
        fields = request.json
        branch, base, title = fields["source_branch"], fields["target_branch"], fields["title"]
        if not self.tip(branch) or not self.tip(base):
            refuse(400, {"source_branch": ["does not exist"]})
        if self.is_open(branch):
            refuse(409, ["Another open merge request already exists for this source branch"])
        body, draft = fields["description"], bool(DRAFT.match(title))
        number = self.open_pull_request(branch, title, body, by=g.user, base=base, draft=draft)
        return self._pull(self.pulls[number]), 201

    def _edit_pull(self):
        pull = g.topic
        pull.title = request.json.get("title", pull.title)
        pull.body = request.json.get("description", pull.body)
        pull.draft = bool(DRAFT.match(pull.title))
        return self._pull(pull)

    def _list_statuses(self, commit):
        statuses = [
            {
                "id": each.id,
                "name": each.name,
                "status": each.state,
                "description": each.summary or None,
                "allow_failure": each.allow_failure,
            }
            for each in self.statuses[commit]
        ]
        return paged(statuses)

    def _trace(self, job_id):
        logs = [job.log for jobs in self.statuses.values() for job in jobs if job.id == job_id]
        return logs[0] if logs[0] is not None else refuse(404, "404 Not found")


@pytest.fixture
def gitlab(scratch, tmp_path):
    with OnGitLab(scratch, tmp_path / "gitlab.git").running() as stand_in:
        yield stand_in
