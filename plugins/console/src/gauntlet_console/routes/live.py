"""How pages and scripts keep up. Pages poll, so that no number of tabs can hold the threads."""

import json
import time
from collections.abc import Callable, Iterator
from datetime import UTC, datetime, timedelta
from typing import Any

from flask import Blueprint, Response, g, url_for

from gauntlet import digest
from gauntlet_console import ConsoleSettings, TabNotices
from gauntlet_console.server.site import current_site

# A notice waits until the driver has had time to send its own, and is dropped once it is stale.
_NOTICE_AGES = (timedelta(seconds=2), timedelta(minutes=10))
_MOST_NOTICES = 5
_STREAM_PAUSE_S = 1

live = Blueprint("live", __name__)


@live.get("/pulse")
def pulse() -> dict[str, Any]:
    """`stamp` changes whenever any run does."""
    rows, now = current_site().board.rows(g.project), datetime.now(UTC)
    config = g.project.config
    inherited = TabNotices(kinds=config.values.get("notify", {}).get("kinds"))
    settings = config.get(ConsoleSettings).web.notify or inherited
    youngest, oldest = _NOTICE_AGES
    notices = (
        notice
        for row in (rows if settings.in_tab else ())
        for notice in row.notices
        if youngest < now - notice.at < oldest
        and (settings.kinds is None or notice.kind in settings.kinds)
    )
    return {
        "stamp": digest(" ".join(f"{row.slug} {row.state} {row.updated}" for row in rows)),
        "waiting": sum(row.group == "Needs you" for row in rows),
        "notices": [
            {
                "key": notice.key,
                "title": f"{notice.slug}: {notice.kind.replace('-', ' ')}",
                "body": notice.body,
                "url": url_for("pages.run", slug=notice.slug),
                "on_desktop": notice.is_on_the_desktop,
            }
            for notice in sorted(notices, key=lambda notice: notice.at)[-_MOST_NOTICES:]
        ],
    }


def event(name: str, data: object, id_: int | None = None) -> str:
    return ("" if id_ is None else f"id: {id_}\n") + f"event: {name}\ndata: {json.dumps(data)}\n\n"


def stream(news: Callable[[], str | None]) -> Response:
    """Server-sent events. When too many are open, one ends at once and its client asks again."""
    slots = current_site().streams

    def events() -> Iterator[str]:
        held = slots.acquire(blocking=False)
        try:
            yield news() or ": keepalive\n\n"
            while held:
                if not (latest := news()):
                    time.sleep(_STREAM_PAUSE_S)
                # Only a write shows that the client has gone.
                yield latest or ": keepalive\n\n"
            yield "retry: 1000\n\n"
        finally:
            if held:
                slots.release()

    return Response(events(), mimetype="text/event-stream")
