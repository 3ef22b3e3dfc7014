"""A pull request's new comments and failed checks, as requests for the review cycle."""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import cache

import attrs

from gauntlet import Finding, Git, Run, digest, one_line, printable
from gauntlet.findings import ChangeRequest, Ledger, LineTracker
from gauntlet.forges import CheckResult, Comment, Forge, Thread, marker_of
from gauntlet.formatting import plural
from gauntlet_pull_requests.answers import CHECK_PREFIX, answered, finding_id, taken_in

_MOST_CHARACTERS, _MOST_COMMENTS, _MOST_SHOWN = 8000, 10, 10
_LAST_LINES, _EARLIER_ERRORS = 60, 20
_STAMP = re.compile(r"^\S*\d{4}-\d\d-\d\dT[\d:.]+Z (?:\d\d[OE][ +])?|section_(?:start|end):\S+")
_END_OF_THE_JOB = re.compile(r"##\[error\]|ERROR: Job failed")
_ERROR = re.compile(r"\b(?:error|failed|failure|panic|not ok)\b|^E {2,}|FAIL", re.IGNORECASE)
# "Yes" and "OK" are not here, as they may answer a question.
_COURTESY = re.compile(
    r"\b(?:lgtm|looks (?:good|great)(?: to me)?|thanks|thank you|approved|ship it"
    r"|(?:good|great|nice) work)\b|[\s.,!👍🎉🚀✅]",
    re.IGNORECASE,
)


@attrs.frozen
class Feedback:
    """`remarks` tell the person what is not acted on."""

    requests: list[ChangeRequest]
    remarks: list[str]


class FeedbackReader:
    def __init__(
        self, run: Run, forge: Forge, threads: Sequence[Thread], redact: Callable[[str], str]
    ) -> None:
        self._forge = forge
        self._threads = threads
        self._redact = redact
        self._can_write = cache(forge.can_write)
        self._tracker = LineTracker(Git(run.root), run.state.last_commit)
        self._handled = taken_in(run) | answered(threads)

    def read(self, head: str, bases: Sequence[str]) -> Feedback:
        """Read the checks on the commit `head`. Those that fail on one of the `bases` are left."""
        requests = list(filter(None, map(self._request, self._threads)))
        remarks = list(self._about_strangers())
        failed = self._failed(head)
        red_on_base = {title for base in bases if failed for title in self._failed(base)}
        for title, check in failed.items():
            name = f"{CHECK_PREFIX}{digest(f'{title} {head}')[-8:]}".upper()
            if title in red_on_base:
                remarks.append(
                    f"Not acted on: the check {one_line(title, 120)} fails on the base too."
                )
            elif name not in self._handled:
                requests.append(self._failure(name, title, check))
        return Feedback(list(_told_apart(requests)), remarks)

    def _about_strangers(self) -> Iterator[str]:
        comments = (comment for thread in self._threads for comment in thread.comments)
        others = [c for c in comments if not self._is_gauntlets(c) and not self._is_heard(c)]
        if others:
            yield f"Not acted on: {plural(len(others), 'comment')} by people with no write access."
        for each in others[-_MOST_SHOWN:]:
            yield f"  {one_line(f'{each.author}: {each.body[:1000]}', 120)}"

    def _failed(self, commit: str) -> dict[str, CheckResult]:
        """By title. A job that fails both for the push and for the pull request is there once."""
        return {
            f"{check.name} in {check.workflow}" if check.workflow else check.name: check
            for check in self._forge.checks(commit)
            if check.state == "failed"
        }

    def _is_gauntlets(self, comment: Comment) -> bool:
        """It may be from another account, such as that of `review --post` in CI."""
        is_marked = marker_of(comment.body) is not None
        return is_marked and (comment.own or self._can_write(comment.author))

    def _is_heard(self, comment: Comment) -> bool:
        return not self._is_gauntlets(comment) and self._can_write(comment.author)

    def _request(self, thread: Thread) -> ChangeRequest | None:
        """A thread asks for something if a person with write access has had the last word."""
        heard = filter(self._is_heard, thread.comments)
        asking = [comment for comment in heard if _COURTESY.sub("", comment.body)]
        if thread.resolved or not asking or finding_id(asking[-1].id) in self._handled:
            return None
        last = asking[-1]
        finding = Finding(
            id=finding_id(last.id),
            severity="major",
            location=self._location(thread) or f"comment {last.id}",
            claim=one_line(self._redact(last.body), 300),
            evidence="\n\n".join(self._conversation(thread)),
        )
        return ChangeRequest(finding=finding, source=one_line(last.author, 60))

    def _conversation(self, thread: Thread) -> Iterator[str]:
        for comment in thread.comments[-_MOST_COMMENTS:]:
            text = self._redact(printable(comment.body))[:_MOST_CHARACTERS]
            if self._is_gauntlets(comment):
                yield f"Gauntlet wrote:\n{text.rpartition('<!--')[0].strip() or text}"
            elif self._can_write(comment.author):
                yield f"{one_line(comment.author, 60)} wrote:\n{text}"
            else:
                yield "(A comment by someone with no write access is left out.)"

    def _location(self, thread: Thread) -> str | None:
        if not thread.path or not thread.line:
            return thread.path
        place = Finding(severity="nit", location=f"{thread.path}:{thread.line}", claim="")
        entry = attrs.evolve(Ledger().add(place, []), commit=thread.commit)
        return self._tracker.follow(entry).finding.location

    def _failure(self, name: str, title: str, check: CheckResult) -> ChangeRequest:
        title = one_line(title, 200)
        # A secret that has been cut in two would not be found.
        summary = self._redact(printable(check.summary))[:2000]
        log = useful_end(self._redact(self._forge.log(check))) or "The forge has no log of it."
        finding = Finding(
            id=name,
            severity="major",
            location=f"the check {title}",
            claim=f"The check {title} fails on the pull request, and not on its base.",
            evidence=self._redact(f"{summary}\n\n{log}".strip()),
        )
        return ChangeRequest(finding=finding, source="CI")


def useful_end(log: str) -> str:
    """Return the last lines before a job cleaned up, after any earlier lines that name an error."""
    stamped = map(printable, log.splitlines())
    lines = [line[:400] for each in stamped if (line := _STAMP.sub("", each).rstrip())]
    ends = [number for number, line in enumerate(lines, 1) if _END_OF_THE_JOB.match(line)]
    lines = lines[: ends[-1]] if ends else lines
    errors = list(filter(_ERROR.search, lines[:-_LAST_LINES]))[-_EARLIER_ERRORS:]
    gap = ["..."] if lines[:-_LAST_LINES] else []
    return "\n".join([*errors, *gap, *lines[-_LAST_LINES:]])


def _told_apart(requests: Sequence[ChangeRequest]) -> Iterator[ChangeRequest]:
    """A ledger takes the same words at the same place for one finding, but each needs an answer."""
    seen = set[tuple[str, str]]()
    for request in requests:
        finding = request.finding
        said = (finding.location, finding.claim.lower())
        claim = f"{finding.claim} ({finding.id})" if said in seen else finding.claim
        seen.add(said)
        yield attrs.evolve(request, finding=attrs.evolve(finding, claim=claim))
