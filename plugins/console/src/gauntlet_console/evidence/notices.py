"""The notifications that an open browser tab shows."""

from collections.abc import Iterator
from datetime import datetime
from pathlib import Path

import attrs

from gauntlet import Run, digest
from gauntlet.formatting import step_name
from gauntlet.status import delivered_channels, notification_key, notification_kind


@attrs.frozen(kw_only=True)
class Notice:
    """A notification. `key` is a prefix of the driver's key for the same event."""

    key: str
    kind: str
    slug: str
    body: str
    at: datetime
    _run_folder: Path

    @property
    def sent_to_desktop(self) -> bool:
        """Whether the driver has already sent this as a desktop notification."""
        return "desktop" in delivered_channels(self._run_folder, self.key)


def notices_of(run: Run) -> Iterator[Notice]:
    state = run.state

    def notice(kind: str, occasion: str, body: str, at: datetime) -> Notice:
        key = f"{kind}:{occasion}"
        return Notice(key=key, kind=kind, slug=run.slug, body=body, at=at, run_folder=run.folder)

    def short_hash(text: str) -> str:
        # It stays the same when a child's steps become its parent's.
        return digest(f"{run.root} {run.id} {text}")[-12:]

    if kind := notification_kind(run):
        default_body = (
            "its driver has died" if state.driver else f"the work is on {state.start.branch}"
        )
        yield notice(
            kind,
            notification_key(run),
            state.stop.message if state.stop else default_body,
            state.updated,
        )
    for step in state.steps:
        if step.status == "done" and step.evidence and step.evidence.kind == "automatic approval":
            at = step.attempts[-1].ended or state.updated
            yield notice(
                "gate-auto-approved", short_hash(str(at)), f"{step_name(step)}: {step.note}", at
            )
    for warning in () if state.ended else state.warnings:
        if warning.endswith("usage window"):
            yield notice("usage-window-warning", short_hash(warning), warning, state.updated)
