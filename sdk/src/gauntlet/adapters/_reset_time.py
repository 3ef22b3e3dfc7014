"""The times at which providers say, in prose, that a limit ends."""

import re
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_MOMENT = re.compile(
    rf"(?:(?P<month>{'|'.join(_MONTHS)})[a-z]* (?P<day>\d\d?)(?:st|nd|rd|th)?,? "
    r"(?:(?P<year>\d{4}),? )?(?:at )?)?"
    r"(?P<hour>\d\d?)(?::(?P<minute>\d\d))? ?(?P<half>[ap])m",
    re.IGNORECASE,
)


def parse_reset_time(
    prose: str, zone: str | None = None, now: datetime | None = None
) -> datetime | None:
    """The next moment that fits `5:40pm` or `Dec 28th, 2026 5:02 PM`; None if unreadable.

    Without a `zone`, the time is this machine's.
    """
    said = _MOMENT.search(prose)
    if said is None:
        return None
    try:
        tz = ZoneInfo(zone) if zone else None
        # Without a zone on it, a day later is the same time on the clock, also across a change.
        wall_now = (now or datetime.now(UTC)).astimezone(tz).replace(tzinfo=None)
        hour = int(said["hour"]) % 12 + (12 if said["half"].lower() == "p" else 0)
        wall_now = wall_now.replace(second=0, microsecond=0)
        wall = wall_now.replace(hour=hour, minute=int(said["minute"] or 0))
        if said["month"]:
            month, year = _MONTHS.index(said["month"].lower()) + 1, int(said["year"] or wall.year)
            year += not said["year"] and month < wall_now.month
            wall = wall.replace(year=year, month=month, day=int(said["day"]))
        elif wall < wall_now:
            wall += timedelta(days=1)
        return wall.replace(tzinfo=tz).astimezone(UTC)
    except (ValueError, KeyError, OSError):
        return None
