"""GitHub, and GitHub Enterprise."""

import os
import shutil
import subprocess
import time
from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from typing import Any
from urllib.parse import quote, urlsplit

from gauntlet import GauntletError
from gauntlet.forges import CheckResult, Comment, Forge, Issue, LineComment, PullRequest, Thread
from gauntlet_forge import github_checks
from gauntlet_forge.client import Client, Refused

_READ = "the permission `pull-requests: read`"
_WRITE = "the permission `pull-requests: write`"
_READ_ISSUES = "the permission `issues: read`"
_HEADERS = {"Accept": "application/vnd.github+json", "X-GitHub-Api-Version": "2022-11-28"}
_CLOUD_VARIABLES = ("GH_TOKEN", "GITHUB_TOKEN")
_SERVER_VARIABLES = ("GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN")
_GH_TIMEOUT_S = 60
_RESOLVED_THREADS = """
query($owner: String!, $name: String!, $number: Int!, $after: String) {
  repository(owner: $owner, name: $name) {
    pullRequest(number: $number) {
      reviewThreads(first: 100, after: $after) {
        nodes { isResolved comments(first: 1) { nodes { id } } }
        pageInfo { hasNextPage endCursor }
      }
    }
  }
}"""


class GitHub(Forge):
    hosts = ("github.com",)
    token_variables = (*_CLOUD_VARIABLES, *_SERVER_VARIABLES)
    git_user = "x-access-token"
    login_command = "gh auth login"

    def __init__(self, *, url: str, repository: str, token: str) -> None:
        super().__init__(url=url, repository=repository, token=token)
        if _is_cloud(url):
            rest = graphql = f"https://api.{urlsplit(url).hostname}"
        else:
            rest, graphql = f"{url}/api/v3", f"{url}/api"
        self._api = Client(url=rest, token=token, headers=_HEADERS)
        self._graphql = Client(url=graphql, token=token)
        self._repo = f"/repos/{quote(repository)}"
        self._owner, _, self._name = repository.partition("/")

    @classmethod
    def token_variables_for(cls, url: str) -> tuple[str, ...]:
        """As in `gh`, a token for github.com is not sent to a company's server, or the reverse."""
        if _is_cloud(url):
            return _CLOUD_VARIABLES
        is_its_own_workflow = os.environ.get("GITHUB_SERVER_URL") == url
        return (*_SERVER_VARIABLES, *_CLOUD_VARIABLES) if is_its_own_workflow else _SERVER_VARIABLES

    @classmethod
    def login(cls, url: str) -> str | None:
        if not shutil.which("gh"):
            return None
        command = ["gh", "auth", "token", "--hostname", urlsplit(url).netloc]
        try:
            answer = subprocess.run(
                command, stdin=subprocess.DEVNULL, capture_output=True, timeout=_GH_TIMEOUT_S
            )
        except subprocess.TimeoutExpired:
            raise GauntletError("`gh auth token` did not answer; see `gh auth status`") from None
        return None if answer.returncode else answer.stdout.decode(errors="replace")

    def can_write(self, user: str) -> bool:
        path = f"{self._repo}/collaborators/{quote(user, safe='')}/permission"
        try:
            return self._api.get(path, needs="write access")["permission"] in ("write", "admin")
        except Refused as refusal:
            if refusal.status == 404:
                return False
            raise

    def issue(self, number: int) -> Issue:
        path = f"{self._repo}/issues/{number}"
        found = self._api.get(path, needs=_READ_ISSUES)
        comments = self._api.pages(f"{path}/comments", needs=_READ_ISSUES)
        return Issue(
            number=number,
            url=found["html_url"],
            title=found["title"],
            body=found["body"] or "",
            comments=self._comments(comments, "c"),
        )

    def pull_request(self, number: int) -> PullRequest:
        return _pull_request(self._api.get(f"{self._repo}/pulls/{number}", needs=_READ))

    def pull_requests(self, branch: str) -> list[PullRequest]:
        # The remote may still have the name of an earlier owner, by which nothing would be found.
        owner = self._api.get(self._repo, needs=_READ)["owner"]["login"]
        path = f"{self._repo}/pulls"
        found = self._api.pages(path, needs=_READ, state="all", head=f"{owner}:{branch}")
        return [each for each in map(_pull_request, found) if not each.fork]

    def open_pull_request(
        self, *, branch: str, base_branch: str, title: str, body: str, draft: bool
    ) -> PullRequest:
        fields = {"head": branch, "base": base_branch, "title": title, "body": body, "draft": draft}
        return _pull_request(self._write("POST", "pulls", fields))

    def set_description(self, number: int, body: str) -> None:
        self._write("PATCH", f"pulls/{number}", {"body": body})

    def set_draft(self, number: int, *, draft: bool) -> None:
        found = self._api.get(f"{self._repo}/pulls/{number}", needs=_READ)
        if found["draft"] != draft:
            name = "convertPullRequestToDraft" if draft else "markPullRequestReadyForReview"
            change = f"{name}(input: {{pullRequestId: $id}}) {{ clientMutationId }}"
            self._graphql.graphql(
                f"mutation($id: ID!) {{ {change} }}",
                needs="the permissions `pull-requests: write` and `contents: write`",
                id=found["node_id"],
            )

    def threads(self, number: int) -> list[Thread]:
        pull = f"{self._repo}/pulls/{number}"
        discussion = self._api.pages(f"{self._repo}/issues/{number}/comments", needs=_READ)
        reviews = self._api.pages(f"{pull}/reviews", needs=_READ)
        pending = {each["id"] for each in reviews if each["state"] == "PENDING"}
        general = self._comments(discussion, "c")
        general += self._comments([each for each in reviews if each["id"] not in pending], "r")
        on_code = defaultdict(list)
        for each in self._api.pages(f"{pull}/comments", needs=_READ):
            if each["pull_request_review_id"] not in pending:
                on_code[each.get("in_reply_to_id") or each["id"]].append(each)
        resolved = self._resolved(number) if on_code else set()
        return [
            *(Thread(id=each.id, comments=[each]) for each in general),
            *(self._thread(comments, resolved) for comments in on_code.values()),
        ]

    def comment(self, number: int, body: str) -> None:
        self._write("POST", f"issues/{number}/comments", {"body": body})

    def reply(self, number: int, thread: Thread, body: str) -> None:
        if thread.path is None:
            self.comment(number, body)
        else:
            self._write("POST", f"pulls/{number}/comments/{thread.id[1:]}/replies", {"body": body})

    def comment_on_lines(self, number: int, commit: str, comments: Sequence[LineComment]) -> None:
        fields = [
            {"path": c.path, "line": c.line, "side": "RIGHT", "body": c.body} for c in comments
        ]
        if fields:
            review = {"event": "COMMENT", "commit_id": commit, "body": "", "comments": fields}
            self._write("POST", f"pulls/{number}/reviews", review)

    def edit_comment(self, number: int, comment: Comment, body: str) -> None:  # noqa: ARG002
        kind = "pulls" if comment.id.startswith("l") else "issues"
        self._write("PATCH", f"{kind}/comments/{comment.id[1:]}", {"body": body})

    def checks(self, commit: str) -> list[CheckResult]:
        return [
            *github_checks.check_runs(self._api, self._repo, commit),
            *github_checks.statuses(self._api, self._repo, commit),
        ]

    def log(self, check: CheckResult) -> str:
        return github_checks.job_log(self._api, self._repo, check.id) if check.id else ""

    @cached_property
    def _account(self) -> str:
        # The token of a workflow or an app may ask this, but not for `/user`.
        return str(self._graphql.graphql("{ viewer { login } }", needs=_READ)["viewer"]["login"])

    def _comments(self, found: list[Any], kind: str) -> list[Comment]:
        """GitHub numbers comments, reviews and comments on lines apart, so `kind` starts the id."""
        comments = []
        for each in found:
            if (each["body"] or "").strip():
                author = each["user"]["login"] if each["user"] else "ghost"
                name, own = f"{kind}{each['id']}", author == self._account
                comments.append(Comment(id=name, author=author, body=each["body"], own=own))
        return comments

    def _thread(self, comments: list[Any], resolved: set[str]) -> Thread:
        first, *_ = comments = sorted(comments, key=lambda each: each["id"])
        is_on_a_new_line = first.get("side") != "LEFT" and first.get("subject_type") != "file"
        return Thread(
            id=f"l{first['id']}",
            comments=self._comments(comments, "l"),
            path=first["path"],
            line=first.get("original_line") if is_on_a_new_line else None,
            commit=first["original_commit_id"],
            resolved=first["node_id"] in resolved,
        )

    def _resolved(self, number: int) -> set[str]:
        """Return the node id of the first comment of each resolved thread."""
        variables = {"owner": self._owner, "name": self._name, "number": number}
        resolved, after = set[str](), None
        while True:
            found = self._graphql.graphql(_RESOLVED_THREADS, needs=_READ, after=after, **variables)
            threads = found["repository"]["pullRequest"]["reviewThreads"]
            for thread in threads["nodes"]:
                if thread["isResolved"]:
                    resolved.update(each["id"] for each in thread["comments"]["nodes"])
            if not threads["pageInfo"]["hasNextPage"]:
                return resolved
            after = threads["pageInfo"]["endCursor"]

    def _write(self, method: str, path: str, body: object) -> Any:
        if _is_cloud(self.url):
            # GitHub asks for a second between writes, and blocks those who go faster.
            time.sleep(1)
        return self._api.write(method, f"{self._repo}/{path}", body, needs=_WRITE)


def _is_cloud(url: str) -> bool:
    host = urlsplit(url).hostname or ""
    return host == "github.com" or host.endswith(".ghe.com")


def _pull_request(found: Any) -> PullRequest:
    head, base = found["head"], found["base"]
    # A fork may have been deleted.
    is_own = head["repo"] and head["repo"]["id"] == base["repo"]["id"]
    return PullRequest(
        number=found["number"],
        url=found["html_url"],
        title=found["title"],
        body=found["body"] or "",
        state="merged" if found["merged_at"] else found["state"],
        draft=found["draft"],
        branch=head["ref"],
        base_branch=base["ref"],
        head=head["sha"],
        ref=f"refs/pull/{found['number']}/head",
        fork=None if is_own else (head["user"] or {}).get("login", "ghost"),
    )
