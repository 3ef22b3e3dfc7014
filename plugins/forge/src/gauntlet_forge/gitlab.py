"""GitLab, which calls a pull request a merge request."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, Literal
from urllib.parse import quote

from gauntlet.forges import (
    CheckResult,
    Comment,
    Forge,
    ForgeUnavailable,
    Issue,
    LineComment,
    PullRequest,
    Thread,
)
from gauntlet_forge.client import Client, Refused
from gauntlet_forge.drafts import titled

_READ = "the scope read_api, and the role Reporter"
_WRITE = "the scope api, and the role Developer"
_DEVELOPER = 30
_DRAFT = "Draft: "


class GitLab(Forge):
    hosts = ("gitlab.com",)
    token_variables = ("GITLAB_TOKEN",)

    def __init__(self, *, url: str, repository: str, token: str) -> None:
        super().__init__(url=url, repository=repository, token=token)
        self._api = Client(url=f"{url}/api/v4", token=token)
        self._project = f"/projects/{quote(repository, safe='')}"
        self._requests = f"{self._project}/merge_requests"

    def can_write(self, user: str) -> bool:
        accounts = self._api.get("/users", needs=_READ, username=user)
        if not accounts:
            return False
        try:
            member = self._api.get(f"{self._project}/members/all/{accounts[0]['id']}", needs=_READ)
        except Refused as refusal:
            if refusal.status == 404:
                return False
            raise
        return bool(member["access_level"] >= _DEVELOPER and member["state"] == "active")

    def issue(self, number: int) -> Issue:
        path = f"{self._project}/issues/{number}"
        found = self._api.get(path, needs=_READ)
        notes = self._api.pages(f"{path}/notes", needs=_READ, sort="asc")
        return Issue(
            number=number,
            url=found["web_url"],
            title=found["title"],
            body=found["description"] or "",
            comments=self._comments(notes),
        )

    def pull_request(self, number: int) -> PullRequest:
        return _pull_request(self._api.get(f"{self._requests}/{number}", needs=_READ))

    def pull_requests(self, branch: str) -> list[PullRequest]:
        found = self._api.pages(self._requests, needs=_READ, state="all", source_branch=branch)
        return [each for each in map(_pull_request, found) if not each.fork]

    def open_pull_request(
        self, *, branch: str, base_branch: str, title: str, body: str, draft: bool
    ) -> PullRequest:
        fields = {
            "source_branch": branch,
            "target_branch": base_branch,
            "title": titled(title, _DRAFT if draft else ""),
            "description": body,
        }
        return _pull_request(self._api.write("POST", self._requests, fields, needs=_WRITE))

    def set_description(self, number: int, body: str) -> None:
        self._write("PUT", f"{number}", {"description": body})

    def set_draft(self, number: int, *, draft: bool) -> None:
        pull = self.pull_request(number)
        if pull.draft != draft:
            self._write("PUT", f"{number}", {"title": titled(pull.title, _DRAFT if draft else "")})

    def threads(self, number: int) -> list[Thread]:
        threads = []
        for found in self._api.pages(f"{self._requests}/{number}/discussions", needs=_READ):
            if comments := self._comments(found["notes"]):
                first = found["notes"][0]
                position = first.get("position") or {}
                thread = Thread(
                    id=found["id"],
                    comments=comments,
                    path=position.get("new_path"),
                    line=position.get("new_line"),
                    commit=position.get("head_sha"),
                    resolved=bool(first.get("resolved")),
                )
                threads.append(thread)
        return threads

    def comment(self, number: int, body: str) -> None:
        self._write("POST", f"{number}/notes", {"body": body})

    def reply(self, number: int, thread: Thread, body: str) -> None:
        self._write("POST", f"{number}/discussions/{thread.id}/notes", {"body": body})

    def comment_on_lines(self, number: int, commit: str, comments: Sequence[LineComment]) -> None:
        if not comments:
            return
        version = self._version(number, commit)
        old_paths = {each["new_path"]: each["old_path"] for each in version["diffs"]}
        for comment in comments:
            position = {
                "position_type": "text",
                "base_sha": version["base_commit_sha"],
                "start_sha": version["start_commit_sha"],
                "head_sha": commit,
                "old_path": old_paths.get(comment.path, comment.path),
                "new_path": comment.path,
                "new_line": comment.line,
            }
            thread = {"body": comment.body, "position": position}
            self._write("POST", f"{number}/discussions", thread)

    def edit_comment(self, number: int, comment: Comment, body: str) -> None:
        self._write("PUT", f"{number}/notes/{comment.id}", {"body": body})

    def checks(self, commit: str) -> list[CheckResult]:
        path = f"{self._project}/repository/commits/{commit}/statuses"
        statuses = sorted(self._api.pages(path, needs=_READ), key=lambda each: each["id"])
        latest = {each["name"]: each for each in statuses}
        return [
            CheckResult(
                name=name, state=_state(each), summary=each["description"] or "", id=str(each["id"])
            )
            for name, each in latest.items()
        ]

    def log(self, check: CheckResult) -> str:
        # A status from outside GitLab is no job, and so has no log.
        return self._api.tail(f"{self._project}/jobs/{check.id}/trace", needs=_READ)

    @cached_property
    def _account(self) -> int:
        return int(self._api.get("/user", needs=_READ)["id"])

    def _comments(self, notes: list[Any]) -> list[Comment]:
        """An internal note is left out, as what is made from it could be public."""
        return [
            Comment(
                id=str(note["id"]),
                author=note["author"]["username"],
                body=note["body"],
                own=note["author"]["id"] == self._account,
            )
            for note in notes
            if note["body"].strip() and not note["system"] and not note.get("internal")
        ]

    def _version(self, number: int, commit: str) -> Any:
        """Return the merge request's diff as it was at `commit`."""
        path = f"{self._requests}/{number}/versions"
        for version in self._api.pages(path, needs=_READ):
            if version["head_commit_sha"] == commit:
                return self._api.get(f"{path}/{version['id']}", needs=_READ)
        raise ForgeUnavailable(
            f"GitLab has no diff of !{number} at {commit[:8]} yet; push that commit, and try again"
        )

    def _write(self, method: str, path: str, body: object) -> None:
        self._api.write(method, f"{self._requests}/{path}", body, needs=_WRITE)


def _state(status: Any) -> Literal["pending", "passed", "failed"]:
    match status["status"]:
        case "success" | "skipped":
            return "passed"
        case "failed" | "canceled" | "manual" if status["allow_failure"]:
            return "passed"
        case "failed" | "canceled":
            return "failed"
        case _:
            return "pending"


def _pull_request(found: Any) -> PullRequest:
    is_own = found["source_project_id"] == found["target_project_id"]
    return PullRequest(
        number=found["iid"],
        url=found["web_url"],
        title=found["title"],
        body=found["description"] or "",
        state=found["state"] if found["state"] in ("merged", "closed") else "open",
        draft=found["draft"],
        branch=found["source_branch"],
        base_branch=found["target_branch"],
        head=found["sha"] or "",
        ref=f"refs/merge-requests/{found['iid']}/head",
        fork=None if is_own else found["author"]["username"],
    )
