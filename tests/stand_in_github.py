"""A stand-in for GitHub Enterprise. Requests and answers are held to GitHub's own schemas."""

import os
import re

import flask
import pytest
from flask import g, request

import github_schemas
from forge_proxy import serving
from real_agents import need
from stand_in import StandIn, paged, refuse

ACTIONS = "github-actions[bot]"
API = "/api/v3"
REPO = f"{API}/repos/<owner>/<repo>"
PULL = f"{REPO}/pulls/<int:pull_number>"
ISSUE = f"{REPO}/issues/<int:issue_number>"
LONGEST_TEXT = 65536


class OnGitHub(StandIn):
    kind, token_variable = "github", "GH_ENTERPRISE_TOKEN"
    pull_ref, failure = "refs/pull/{}/head", "failure"

    def __init__(self, scratch, folder):
        super().__init__(scratch, folder, "owner/project")
        self.tokens[ACTIONS] = "github-login-of-a-workflow-0123456789"
        self.writers.add(ACTIONS)
        self.storage = flask.Flask("storage")
        self.storage.get("/<int:job_id>")(self._stored_log)
        self.app.before_request(self._check_request)
        self.app.after_request(self._check_answer)
        self.app.post("/api/graphql")(self._graphql)
        for method, rule, view in [
            ("GET", REPO, lambda: {"owner": {"login": "owner"}}),
            ("GET", f"{REPO}/collaborators/<username>/permission", self._permission),
            ("GET", ISSUE, self._get_issue),
            ("GET", f"{ISSUE}/comments", lambda: self._list(g.topic, "comment")),
            ("POST", f"{ISSUE}/comments", self._create_comment),
            ("PATCH", f"{REPO}/issues/comments/<int:comment_id>", self._edit_comment),
            ("GET", f"{REPO}/pulls", self._list_pulls),
            ("POST", f"{REPO}/pulls", self._create_pull),
            ("GET", PULL, lambda: self._pull(g.topic)),
            ("PATCH", PULL, self._edit_pull),
            ("GET", f"{PULL}/reviews", lambda: self._list(g.topic, "review")),
            ("POST", f"{PULL}/reviews", self._create_review),
            ("GET", f"{PULL}/comments", lambda: self._list(g.topic, "line")),
            ("POST", f"{PULL}/comments/<int:comment_id>/replies", self._create_reply),
            ("PATCH", f"{REPO}/pulls/comments/<int:comment_id>", self._edit_comment),
            ("GET", f"{REPO}/commits/<ref>/status", self._list_statuses),
            ("GET", f"{REPO}/commits/<ref>/check-runs", self._list_check_runs),
            ("GET", f"{REPO}/actions/runs", self._list_workflow_runs),
            ("GET", f"{REPO}/actions/jobs/<int:job_id>/logs", self._redirect_to_log),
        ]:
            self.app.add_url_rule(rule, f"{method} {rule}", view, methods=[method])

    def in_a_workflow(self):
        """Leave Gauntlet with the token of GitHub Actions, in place of `bot`'s."""
        del os.environ[self.token_variable]
        self.token = self.tokens[ACTIONS]
        os.environ.update(GITHUB_TOKEN=self.token, GITHUB_SERVER_URL=self.url)

    def _check_request(self):
        if not request.path.startswith("/api/"):
            return
        g.user = self.user_of(request.authorization and request.authorization.token)
        if g.user is None:
            refuse(401, "Bad credentials")
        if request.path == "/api/graphql":
            return
        rule = request.url_rule.rule if request.url_rule else request.path
        g.template = re.sub(r"<(?:\w+:)?(\w+)>", r"{\1}", rule.removeprefix(API))
        body = request.get_json(silent=True)
        found = github_schemas.request_faults(request.method, g.template, request.args, body)
        if found or not request.url_rule:
            self.faults.append((request.method, request.path, found))
            refuse(422, "Invalid request", errors=found)
        arguments = request.view_args
        if f"{arguments.pop('owner')}/{arguments.pop('repo')}" != self.repository:
            refuse(404, "Not Found")
        if self.private and g.user not in self.writers:
            refuse(404, "Not Found")
        if request.method != "GET" and g.user not in self.writers:
            refuse(403, "Resource not accessible by personal access token")
        if body and len(body.get("body", "")) > LONGEST_TEXT:
            refuse(422, "Validation Failed", errors=["Body is too long"])
        for name, topics in ("pull_number", self.pulls), ("issue_number", self.issues | self.pulls):
            if name in arguments:
                g.topic = topics.get(arguments.pop(name)) or refuse(404, "Not Found")

    def _check_answer(self, answer):
        if "template" in g and answer.status_code < 300:
            status = answer.status_code
            self.faults += github_schemas.answer_faults(
                request.method, g.template, status, answer.json
            )
        return answer

    def _permission(self, username):
        if username not in self.tokens:
            refuse(404, f"{username} is not a user")
        others = {"owner": "admin", "stranger": "read", ACTIONS: "none"}
        return {"permission": others.get(username, "write")}

    def _get_issue(self):
        url = f"{self.url}/{self.repository}/issues/{g.topic.number}"
        return {"html_url": url, "title": g.topic.title, "body": g.topic.body or None}

    def _note(self, note):
        fields = {"id": note.id, "node_id": f"N_{note.id}", "body": note.body}
        fields["user"] = {"login": note.author}
        if note.kind == "review":
            fields["state"] = "PENDING" if note.pending else "COMMENTED"
        if note.kind == "line":
            fields |= {
                "path": note.path,
                "side": "LEFT" if note.old else "RIGHT",
                "original_line": note.line,
                "original_commit_id": note.commit,
                "pull_request_review_id": None,
            }
        return fields | ({"in_reply_to_id": note.answers} if note.answers else {})

    def _list(self, topic, kind):
        visible = [note for note in topic.notes if not note.pending or note.author == g.user]
        return paged([self._note(note) for note in visible if note.kind == kind])

    def _find(self, comment_id, kind, topics):
        notes = (note for topic in topics for note in topic.notes if note.kind == kind)
        return next((n for n in notes if n.id == comment_id), None) or refuse(404, "Not Found")

    def _create_comment(self):
        return self._note(self.add_note(g.topic, g.user, request.json["body"])), 201

    def _edit_comment(self, comment_id):
        kind = "line" if "/pulls/" in request.path else "comment"
        note = self._find(comment_id, kind, (self.issues | self.pulls).values())
        note.body = request.json["body"]
        return self._note(note)

    def _create_reply(self, comment_id):
        first = self._find(comment_id, "line", [g.topic])
        if first.answers:
            refuse(422, "Replies to replies are not supported")
        self.add_note(g.topic, g.user, "", kind="review")
        return self._note(self.add_answer(g.topic, first, g.user, request.json["body"])), 201

    def _create_review(self):
        pull, review = g.topic, request.json
        commit = review.get("commit_id", pull.head)
        for each in review["comments"]:
            if each["line"] not in self.lines_in_diff(pull, commit, each["path"], context=3):
                refuse(422, "Unprocessable Entity", errors=["Line could not be resolved"])
        pending = "event" not in review
        for each in review["comments"]:
            place = {"path": each["path"], "line": each["line"], "old": each["side"] == "LEFT"}
            place |= {"commit": commit, "pending": pending}
            self.add_note(pull, g.user, each["body"], kind="line", **place)
        return self._note(
            self.add_note(pull, g.user, review["body"], kind="review", pending=pending)
        )

    def _pull(self, pull):
        owner, repo = (pull.author, 2) if pull.from_fork else ("owner", 1)
        head = {"ref": pull.branch, "sha": pull.head, "user": {"login": owner}}
        return {
            "number": pull.number,
            "node_id": f"PR_{pull.number}",
            "html_url": f"{self.url}/{self.repository}/pull/{pull.number}",
            "title": pull.title,
            "body": pull.body or None,
            "state": "open" if pull.state == "open" else "closed",
            "merged_at": "2026-01-01T00:00:00Z" if pull.state == "merged" else None,
            "draft": pull.draft,
            "head": head | {"repo": {"id": repo}},
            "base": {"ref": pull.base, "repo": {"id": 1}},
        }

    def _list_pulls(self):
        pulls = [self._pull(pull) for pull in reversed(self.pulls.values())]
        return paged(
            [
                pull
                for pull in pulls
                if request.args.get("state", "open") in ("all", pull["state"])
                and request.args["head"] == f"{pull['head']['user']['login']}:{pull['head']['ref']}"
            ]
        )

    def _create_pull(self):
        fields = request.json
        branch, base = fields["head"], fields["base"]
        if not self.tip(branch) or not self.tip(base):
            refuse(422, "Validation Failed", errors=[{"field": "head", "code": "invalid"}])
        if self.is_open(branch):
            problem = f"A pull request already exists for owner:{branch}."
            refuse(422, "Validation Failed", errors=[{"message": problem}])
        title, body, draft = fields["title"], fields["body"], fields.get("draft", False)
        number = self.open_pull_request(branch, title, body, by=g.user, base=base, draft=draft)
        return self._pull(self.pulls[number]), 201

    def _edit_pull(self):
        g.topic.body = request.json["body"]
        return self._pull(g.topic)

    def _list_statuses(self, ref):
        latest = {each.name: each for each in self.statuses[ref] if each.log is None}
        statuses = [
            {"context": each.name, "state": each.state, "description": each.summary or None}
            for each in latest.values()
        ]
        return paged(statuses, "statuses")

    def _jobs(self, commit):
        return [each for each in reversed(self.statuses[commit]) if each.log is not None]

    def _list_check_runs(self, ref):
        """Each job is in a run of its own, as when a workflow is started again by an event."""
        runs = [
            {
                "id": job.id,
                "name": job.name,
                "conclusion": None if job.state == "pending" else job.state,
                "output": {"title": job.summary or None, "summary": None},
                "check_suite": {"id": job.id},
                "app": {"slug": "github-actions"},
            }
            for job in self._jobs(ref)
        ]
        return paged(runs, "check_runs")

    def _list_workflow_runs(self):
        runs = [
            {"check_suite_id": job.id, "path": f"{job.workflow}.yml", "event": "pull_request"}
            for job in self._jobs(request.args["head_sha"])
        ]
        return paged(runs, "workflow_runs")

    def _redirect_to_log(self, job_id):
        return flask.redirect(f"{self.storage_url}/{job_id}")

    def _stored_log(self, job_id):
        if request.authorization:
            self.faults.append("the token was sent to the server that stores logs")
        (log,) = [job.log for jobs in self.statuses.values() for job in jobs if job.id == job_id]
        return "\ufeff" + re.sub(r"(?m)^(?=.)", "2026-01-01T00:00:00.0000000Z ", log)

    def _graphql(self):
        import graphql

        def set_draft(draft):
            def mutate(_, **arguments):
                if g.user not in self.writers:
                    raise PermissionError("Resource not accessible by personal access token")
                number = int(arguments["input"]["pullRequestId"].removeprefix("PR_"))
                self.pulls[number].draft = draft
                return {}

            return mutate

        def pull_request(_, number):
            return {"reviewThreads": lambda _, **page: self._review_threads(number, **page)}

        root = {
            "viewer": {"login": g.user},
            "repository": {"pullRequest": pull_request},
            "convertPullRequestToDraft": set_draft(True),
            "markPullRequestReadyForReview": set_draft(False),
        }
        schema, query = github_schemas.graphql_schema(), request.json["query"]
        result = graphql.graphql_sync(schema, query, root, None, request.json["variables"])
        answer = result.formatted
        for error, sent in zip(result.errors or [], answer.get("errors", []), strict=True):
            if isinstance(error.original_error, PermissionError):
                sent["type"] = "FORBIDDEN"
            else:
                self.faults.append(error.message)
        return answer

    def _review_threads(self, number, first, after=None):
        notes = [n for n in self.pulls[number].notes if n.kind == "line" and not n.answers]
        start = int(after or 0)
        end = start + min(first, 100)
        return {
            "nodes": [
                {"isResolved": note.resolved, "comments": {"nodes": [{"id": f"N_{note.id}"}]}}
                for note in notes[start:end]
            ],
            "pageInfo": {"hasNextPage": end < len(notes), "endCursor": str(end)},
        }


@pytest.fixture
def github(scratch, tmp_path):
    need((github_schemas.FOLDER / "installed").exists(), "the schemas that `make test` fetches")
    stand_in = OnGitHub(scratch, tmp_path / "github.git")
    with serving(stand_in.storage) as stand_in.storage_url, stand_in.running():
        yield stand_in
