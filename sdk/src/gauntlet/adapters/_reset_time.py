"""Parses the time at which a provider says that a usage limit resets."""

import re
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_TIME = re.compile(
    rf"(?:(?P<month>{'|'.join(_MONTHS)})[a-z]* (?P<day>\d\d?)(?:st|nd|rd|th)?,? "
    r"(?:(?P<year>\d{4}),? )?(?:at )?)?"
    r"(?P<hour>\d\d?)(?::(?P<minute>\d\d))? ?(?P<half>[ap])m",
    re.IGNORECASE,
)


def parse_reset_time(
    prose: str, zone: str | None = None, now: datetime | None = None
) -> datetime | None:
    """Find a time such as `5:40pm` or `Dec 28th, 2026 5:02 PM` in a message.

    Args:
        prose: The provider's message.
        zone: The time's IANA zone, such as `Europe/Paris`. Defaults to this machine's.
        now: The current time. Defaults to the clock.

    Returns:
        The next matching time in UTC, or None if the time or the zone is missing or invalid.
    """
    found = _TIME.search(prose)
    if found is None:
        return None
    try:
        tz = ZoneInfo(zone) if zone else None
        # Use naive times, so that adding a day keeps the clock time across a DST change.
        local_now = (now or datetime.now(UTC)).astimezone(tz).replace(tzinfo=None)
        hour = int(found["hour"]) % 12 + (12 if found["half"].lower() == "p" else 0)
        local_now = local_now.replace(second=0, microsecond=0)
        reset = local_now.replace(hour=hour, minute=int(found["minute"] or 0))
        if found["month"]:
            month, year = (
                _MONTHS.index(found["month"].lower()) + 1,
                int(found["year"] or reset.year),
            )
            if not found["year"] and month < local_now.month:
                year += 1
            reset = reset.replace(year=year, month=month, day=int(found["day"]))
        elif reset < local_now:
            reset += timedelta(days=1)
        return reset.replace(tzinfo=tz).astimezone(UTC)
    except (ValueError, KeyError, OSError):
        return None
