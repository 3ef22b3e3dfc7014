"""Telling each reviewer what became of their comment."""

from collections.abc import Iterator, Sequence

import attrs

from gauntlet import Run
from gauntlet.findings import LedgerEntry, read_ledgers
from gauntlet.forges import Forge, Thread, inert, marked, marker_of, write_once
from gauntlet.formatting import agents_notice, escape_markdown
from gauntlet_pull_requests.publication import Publication

COMMENT_PREFIX, CHECK_PREFIX = "C-", "CI-"


@attrs.frozen
class Answer:
    """The `text` for the finding with this `id`. One about a check has no `thread`."""

    id: str
    text: str
    thread: Thread | None

    def post(self, forge: Forge, number: int) -> None:
        body = marked(self.text, f"answer:{self.id}")

        def write() -> None:
            if self.thread:
                forge.reply(number, self.thread, body)
            else:
                forge.comment(number, body)

        write_once(lambda: self.id in answered(forge.threads(number)), write)


def finding_id(comment_id: str) -> str:
    return f"{COMMENT_PREFIX}{comment_id}".upper()


def taken_in(run: Run) -> set[str]:
    """The ids of the comments and checks that have entered the run as findings."""
    return {name for ledger in read_ledgers(run).values() for name in ledger.entries}


def answered(threads: Sequence[Thread]) -> set[str]:
    own = (comment for thread in threads for comment in thread.comments if comment.own)
    markers = (marker_of(comment.body) or "" for comment in own)
    return {marker.removeprefix("answer:") for marker in markers if marker.startswith("answer:")}


def unposted_answers(run: Run, threads: Sequence[Thread]) -> Iterator[Answer]:
    by_id = {finding_id(comment.id): thread for thread in threads for comment in thread.comments}
    # An answer that someone has deleted is not posted again, nor one from an earlier account.
    publication = Publication.of(run)
    posted = answered(threads).union(publication.answered if publication else ())
    for key, ledger in read_ledgers(run).items():
        for entry in ledger.entries.values():
            is_ours = entry.id in by_id or entry.id.startswith(CHECK_PREFIX)
            if is_ours and entry.id not in posted and run.state.step(key).finished:
                thread = by_id.get(entry.id)
                yield Answer(entry.id, _text(run, key, entry, thread), thread)


def _text(run: Run, step: str, entry: LedgerEntry, thread: Thread | None) -> str:
    # An answer that stands in no thread must say what it is about.
    quote = "" if thread and thread.path else f"> {escape_markdown(entry.finding.claim)}\n\n"
    signature = " ".join(filter(None, ("Written by Gauntlet.", agents_notice(run))))
    return inert(f"{quote}{_outcome(run, step, entry)}\n\n<sub>{escape_markdown(signature)}</sub>")


def _outcome(run: Run, step: str, entry: LedgerEntry) -> str:
    keys = {f"r{number}-fix" for number in entry.fixed_in}
    fixes = [each.sha for each in run.state.commits if each.step == step and each.key in keys]
    notes = escape_markdown(entry.confirmation.notes) if entry.confirmation else ""
    reason = escape_markdown(entry.triage.reasoning) if entry.triage else ""
    commit = fixes[-1] if fixes else run.state.last_commit
    match entry.status:
        case "fixed":
            return f"Fixed in {commit}. {notes}".strip()
        case "declined":
            return f"No change. {reason}"
        case "deferred":
            return f"Left for later work. {reason}"
        case "open" if fixes:
            return f"{commit} tries to fix this, but the review could not confirm it. {notes}"
        case _:
            return "No change. The person who runs Gauntlet has decided to leave this as it is."
