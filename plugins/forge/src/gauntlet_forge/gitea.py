"""Gitea."""

import time
from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from typing import Any, Literal
from urllib.parse import quote

from gauntlet.forges import CheckResult, Comment, Forge, Issue, LineComment, PullRequest, Thread
from gauntlet_forge import gitea_access
from gauntlet_forge.client import Client, Refused
from gauntlet_forge.drafts import titled

_READ = "the scope read:repository"
_WRITE = "the scope write:repository, and write access"
_READ_ISSUES = "the scope read:issue"
_WRITE_ISSUES = "the scope write:issue"
_DRAFT = "WIP: "
_PAGE_SIZE = 50
_BRANCH_WAITS_S = (0.5, 1, 2, 4)
_STATES: dict[str, Literal["pending", "passed"]] = {
    "pending": "pending",
    "success": "passed",
    "skipped": "passed",
    "warning": "passed",
}


class Gitea(Forge):
    hosts = ("gitea.com", "codeberg.org")
    token_variables = ("GITEA_TOKEN",)

    def __init__(self, *, url: str, repository: str, token: str) -> None:
        super().__init__(url=url, repository=repository, token=token)
        self._api = Client(url=f"{url}/api/v1", token=token, page_size=("limit", _PAGE_SIZE))
        self._repo = f"/repos/{quote(repository)}"

    def can_write(self, user: str) -> bool:
        return gitea_access.can_write(self._api, self._repo, user)

    def issue(self, number: int) -> Issue:
        found = self._api.get(f"{self._repo}/issues/{number}", needs=_READ_ISSUES)
        return Issue(
            number=number,
            url=found["html_url"],
            title=found["title"],
            body=found["body"],
            comments=[self._comment(each) for each in self._discussion(number)],
        )

    def pull_request(self, number: int) -> PullRequest:
        return _pull_request(self._api.get(f"{self._repo}/pulls/{number}", needs=_READ))

    def pull_requests(self, branch: str) -> list[PullRequest]:
        # Gitea cannot filter by branch, so of the closed ones, only the latest are looked at.
        path = f"{self._repo}/pulls"
        found = self._api.pages(path, needs=_READ, state="open")
        found += self._api.get(
            path, needs=_READ, state="closed", sort="recentupdate", limit=_PAGE_SIZE
        )
        pulls = {each["number"]: _pull_request(each) for each in found}
        newest_first = [pulls[number] for number in sorted(pulls, reverse=True)]
        return [each for each in newest_first if each.branch == branch and not each.fork]

    def open_pull_request(
        self, *, branch: str, base_branch: str, title: str, body: str, draft: bool
    ) -> PullRequest:
        title = titled(title, _DRAFT if draft else "")
        fields = {"head": branch, "base": base_branch, "title": title, "body": body}
        # Gitea takes a moment to learn of a branch that has been pushed.
        for wait_s in _BRANCH_WAITS_S:
            try:
                return _pull_request(self._write("POST", "pulls", fields))
            except Refused as refusal:
                if refusal.status != 404:
                    raise
                time.sleep(wait_s)
        return _pull_request(self._write("POST", "pulls", fields))

    def set_description(self, number: int, body: str) -> None:
        self._write("PATCH", f"pulls/{number}", {"body": body})

    def set_draft(self, number: int, *, draft: bool) -> None:
        pull = self.pull_request(number)
        if pull.draft != draft:
            title = titled(pull.title, _DRAFT if draft else "")
            self._write("PATCH", f"pulls/{number}", {"title": title})

    def threads(self, number: int) -> list[Thread]:
        path = f"{self._repo}/pulls/{number}/reviews"
        reviews = [
            each for each in self._api.pages(path, needs=_READ) if each["state"] != "PENDING"
        ]
        general = [self._comment(each) for each in self._discussion(number)]
        general += [self._comment(each, "r") for each in reviews if each["body"].strip()]
        # Gitea has no threads. It shows the comments on one line together.
        places = defaultdict(list)
        for review in reviews:
            if review["comments_count"]:
                for each in self._api.get(f"{path}/{review['id']}/comments", needs=_READ):
                    line = each["position"] or -each["original_position"]
                    places[review["commit_id"], each["path"], line].append(each)
        on_code = [self._thread(comments, *place) for place, comments in places.items()]
        return [*(Thread(id=each.id, comments=[each]) for each in general), *on_code]

    def comment(self, number: int, body: str) -> None:
        self._write("POST", f"issues/{number}/comments", {"body": body}, _WRITE_ISSUES)

    def reply(self, number: int, thread: Thread, body: str) -> None:
        if thread.path is None:
            self.comment(number, body)
            return
        old_line = int(thread.id.partition("old")[2] or 0)
        place = {"path": thread.path, "new_position": thread.line or 0, "old_position": old_line}
        self._review(number, thread.commit, [{**place, "body": body}])

    def comment_on_lines(self, number: int, commit: str, comments: Sequence[LineComment]) -> None:
        fields = [{"path": c.path, "new_position": c.line, "body": c.body} for c in comments]
        if fields:
            self._review(number, commit, fields)

    def edit_comment(self, number: int, comment: Comment, body: str) -> None:  # noqa: ARG002
        self._write("PATCH", f"issues/comments/{comment.id[1:]}", {"body": body}, _WRITE_ISSUES)

    def checks(self, commit: str) -> list[CheckResult]:
        statuses = self._api.pages(f"{self._repo}/commits/{commit}/statuses", needs=_READ)
        latest = {each["context"]: each for each in sorted(statuses, key=lambda each: each["id"])}
        return [
            CheckResult(
                name=name,
                state=_STATES.get(each["status"], "failed"),
                summary=each["description"],
            )
            for name, each in latest.items()
        ]

    @cached_property
    def _account(self) -> str:
        return str(self._api.get("/user", needs="the scope read:user")["login"])

    def _discussion(self, number: int) -> list[Any]:
        found = self._api.pages(f"{self._repo}/issues/{number}/comments", needs=_READ_ISSUES)
        return [each for each in found if each["body"].strip()]

    def _comment(self, found: Any, kind: str = "c") -> Comment:
        author = (found["user"] or {}).get("login", "Ghost")
        return Comment(
            id=f"{kind}{found['id']}",
            author=author,
            body=found["body"],
            own=author == self._account,
        )

    def _thread(self, comments: list[Any], commit: str, path: str, line: int) -> Thread:
        """A negative `line` is in the old version. The id keeps it, for a reply."""
        first, *_ = comments = sorted(comments, key=lambda each: each["id"])
        return Thread(
            id=f"c{first['id']}" + (f"old{-line}" if line < 0 else ""),
            comments=[self._comment(each) for each in comments],
            path=path,
            line=line if line > 0 else None,
            commit=commit,
            resolved=first["resolver"] is not None,
        )

    def _review(self, number: int, commit: str | None, comments: Sequence[object]) -> None:
        review = {"event": "COMMENT", "commit_id": commit, "comments": comments}
        self._write("POST", f"pulls/{number}/reviews", review)

    def _write(self, method: str, path: str, body: object, needs: str = _WRITE) -> Any:
        return self._api.write(method, f"{self._repo}/{path}", body, needs=needs)


def _pull_request(found: Any) -> PullRequest:
    head, base = found["head"], found["base"]
    owner = (head["repo"] or {}).get("owner", found["user"])["login"]
    return PullRequest(
        number=found["number"],
        url=found["html_url"],
        title=found["title"],
        body=found["body"],
        state="merged" if found["merged"] else found["state"],
        draft=found["draft"],
        # Once the branch is deleted, only `label` has its name.
        branch=head["label"],
        base_branch=base["label"],
        head=head["sha"],
        ref=f"refs/pull/{found['number']}/head",
        fork=None if head["repo_id"] == base["repo_id"] else owner,
    )
