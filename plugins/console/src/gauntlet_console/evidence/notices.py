"""What an open tab tells its reader of."""

import json
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from pathlib import Path

import attrs

from gauntlet import Run, digest
from gauntlet.formatting import step_name
from gauntlet.status import notification_key, notification_kind


@attrs.frozen(kw_only=True)
class Notice:
    """`key` begins as that of the driver's notification of the same thing does."""

    key: str
    kind: str
    slug: str
    body: str
    at: datetime
    _ledger: Path

    @property
    def is_on_the_desktop(self) -> bool:
        """Whether the driver has put it there, so that the browser need not."""
        with suppress(OSError, ValueError, LookupError, TypeError):
            return any(
                row["key"].startswith(self.key)
                and (row["channels"], row["status"]) == (["desktop"], "delivered")
                for row in map(json.loads, self._ledger.read_bytes().splitlines())
            )
        return False


def notices_of(run: Run) -> Iterator[Notice]:
    state, ledger = run.state, run.folder / "notifications.jsonl"

    def notice(kind: str, occasion: str, body: str, at: datetime) -> Notice:
        key = f"{kind}:{occasion}"
        return Notice(key=key, kind=kind, slug=run.slug, body=body, at=at, ledger=ledger)

    def own(text: str) -> str:
        return digest(f"{run.folder} {text}")[-12:]

    if kind := notification_kind(run):
        silent = "its driver has died" if state.driver else f"the work is on {state.start.branch}"
        yield notice(
            kind, notification_key(run), state.stop.message if state.stop else silent, state.updated
        )
    for step in state.steps:
        if step.status == "done" and step.evidence and step.evidence.kind == "automatic approval":
            at = step.attempts[-1].ended or state.updated
            yield notice("gate-auto-approved", own(str(at)), f"{step_name(step)}: {step.note}", at)
    for warning in () if state.ended else state.warnings:
        if warning.endswith("usage window"):
            yield notice("usage-window-warning", own(warning), warning, state.updated)
