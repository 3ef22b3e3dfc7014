"""A pull request's new comments and failed checks, as requests for the review cycle."""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import cache

import attrs

from gauntlet import Finding, Git, Run, digest, one_line, printable
from gauntlet.findings import ChangeRequest, Ledger, LineTracker
from gauntlet.forges import CheckResult, Comment, Forge, Thread, inert, marker_of
from gauntlet.formatting import plural
from gauntlet_pull_requests.answers import CHECK_PREFIX, answered, finding_id, taken_in

_MOST_CHARACTERS, _MOST_COMMENTS = 8000, 10
_LAST_LINES, _EARLIER_ERRORS = 60, 20
_STAMP = re.compile(r"^\S*\d{4}-\d\d-\d\dT[\d:.]+Z (?:\d\d[OE][ +])?|section_(?:start|end):\S+")
_END_OF_THE_JOB = re.compile(r"##\[error\]|ERROR: Job failed")
_ERROR = re.compile(r"\b(?:error|failed|failure|panic|not ok)\b|^E {2,}|FAIL", re.IGNORECASE)


@attrs.define
class Feedback:
    """`remarks` tell the person what is not acted on."""

    requests: list[ChangeRequest] = attrs.Factory(list)
    remarks: list[str] = attrs.Factory(list)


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
        feedback = Feedback(list(filter(None, map(self._request, self._threads))))
        comments = (comment for thread in self._threads for comment in thread.comments)
        others = [each.author for each in comments if not _is_gauntlets(each)]
        if others := [author for author in others if not self._can_write(author)]:
            names = one_line(", ".join(sorted(set(others))), 200)
            count = plural(len(others), "comment")
            feedback.remarks.append(
                f"Not acted on: {count} by people with no write access ({names})."
            )
        failed = [check for check in self._forge.checks(head) if check.state == "failed"]
        on_base = (check for base in bases if failed for check in self._forge.checks(base))
        red_on_base = {check.name for check in on_base if check.state == "failed"}
        for check in failed:
            name = f"{CHECK_PREFIX}{digest(f'{check.name} {head}')[-8:]}".upper()
            if check.name in red_on_base:
                remark = (
                    f"Not acted on: the check {one_line(check.name, 80)} fails on the base too."
                )
                feedback.remarks.append(remark)
            elif name not in self._handled:
                feedback.requests.append(self._failure(name, check))
        return feedback

    def _request(self, thread: Thread) -> ChangeRequest | None:
        """A thread asks for something if a person with write access has had the last word."""
        asking = [c for c in thread.comments if not _is_gauntlets(c) and self._can_write(c.author)]
        if thread.resolved or not asking or finding_id(asking[-1].id) in self._handled:
            return None
        last = asking[-1]
        finding = Finding(
            id=finding_id(last.id),
            severity="major",
            location=self._location(thread) or f"comment {last.id}",
            # The claim goes into a commit message, where it must close no issue.
            claim=inert(one_line(self._redact(last.body), 300).replace("`", "'")),
            evidence=self._redact("\n\n".join(self._conversation(thread))),
        )
        return ChangeRequest(finding=finding, source=one_line(last.author, 60))

    def _conversation(self, thread: Thread) -> Iterator[str]:
        for comment in thread.comments[-_MOST_COMMENTS:]:
            text = printable(comment.body)[:_MOST_CHARACTERS]
            if _is_gauntlets(comment):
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

    def _failure(self, name: str, check: CheckResult) -> ChangeRequest:
        title = inert(one_line(check.name, 100))
        log = useful_end(self._forge.log(check)) or "The forge has no log of it."
        finding = Finding(
            id=name,
            severity="major",
            location=f"the check {title}",
            claim=f"The check {title} fails on the pull request, and not on its base.",
            evidence=self._redact(f"{printable(check.summary)[:2000]}\n\n{log}".strip()),
        )
        return ChangeRequest(finding=finding, source="CI")


def useful_end(log: str) -> str:
    """Return the last lines before a job cleaned up, after any earlier lines that name an error."""
    stamped = printable(re.sub(r"\x1b\[[\d;]*[A-Za-z]", "", log)).splitlines()
    lines = [line[:400] for each in stamped if (line := _STAMP.sub("", each).rstrip())]
    ends = [number for number, line in enumerate(lines, 1) if _END_OF_THE_JOB.match(line)]
    lines = lines[: ends[-1]] if ends else lines
    errors = list(filter(_ERROR.search, lines[:-_LAST_LINES]))[-_EARLIER_ERRORS:]
    gap = ["..."] if lines[:-_LAST_LINES] else []
    return "\n".join([*errors, *gap, *lines[-_LAST_LINES:]])


def _is_gauntlets(comment: Comment) -> bool:
    return comment.own and marker_of(comment.body) is not None
