"""Live updates. Pages poll, so that open tabs never use up the threads. Scripts can stream."""

import json
import time
from collections.abc import Callable, Iterator
from datetime import UTC, datetime, timedelta
from typing import Any

from flask import Blueprint, Response, g, url_for

from gauntlet import digest
from gauntlet_console import ConsoleSettings, TabNotices
from gauntlet_console.server.site import current_site

# A notice is delayed so that the driver can send its own first, and is dropped when it is old.
_MIN_NOTICE_AGE, _MAX_NOTICE_AGE = timedelta(seconds=2), timedelta(minutes=10)
_MAX_NOTICES = 5
_STREAM_PAUSE_S = 1

live = Blueprint("live", __name__)


@live.get("/pulse")
def pulse() -> dict[str, Any]:
    """What tabs poll for. `stamp` changes whenever any run changes."""
    rows, now = current_site().run_list.rows(g.project), datetime.now(UTC)
    config = g.project.config
    inherited = TabNotices(kinds=config.values.get("notify", {}).get("kinds"))
    settings = config.get(ConsoleSettings).web.notify or inherited
    notices = (
        notice
        for row in (rows if settings.in_tab else ())
        for notice in row.notices
        if _MIN_NOTICE_AGE < now - notice.at < _MAX_NOTICE_AGE
        and (settings.kinds is None or notice.kind in settings.kinds)
    )
    return {
        "stamp": digest(
            " ".join(f"{row.slug} {row.standing} {row.group} {row.updated}" for row in rows)
        ),
        "waiting": sum(row.group == "Needs you" for row in rows),
        "notices": [
            {
                "key": notice.key,
                "title": f"{notice.slug}: {notice.kind.replace('-', ' ')}",
                "body": notice.body,
                "url": url_for("pages.run", slug=notice.slug),
                "on_desktop": notice.sent_to_desktop,
            }
            for notice in sorted(notices, key=lambda notice: notice.at)[-_MAX_NOTICES:]
        ],
    }


def event(name: str, data: object, id_: int | None = None) -> str:
    return ("" if id_ is None else f"id: {id_}\n") + f"event: {name}\ndata: {json.dumps(data)}\n\n"


def stream(poll: Callable[[], str | None]) -> Response:
    """Send what `poll` returns as server-sent events.

    If too many streams are open, this one ends after one event and its client reconnects.
    """
    slots = current_site().streams

    def events() -> Iterator[str]:
        held = slots.acquire(blocking=False)
        try:
            yield poll() or ": keepalive\n\n"
            while held:
                if not (latest := poll()):
                    time.sleep(_STREAM_PAUSE_S)
                # Only a write shows that the client has gone.
                yield latest or ": keepalive\n\n"
            yield "retry: 1000\n\n"
        finally:
            if held:
                slots.release()

    return Response(events(), mimetype="text/event-stream")
