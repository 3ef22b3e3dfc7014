"""Extracts the host from an address, and checks it against the allowlist."""

import re
from collections.abc import Iterable
from fnmatch import fnmatchcase

from gauntlet_judge_policy.effects import UNKNOWN

LOOPBACK_HOSTS = ("localhost", "127.0.0.1", "0.0.0.0", "::1")
DEFAULT_HOSTS = (*LOOPBACK_HOSTS, "github.com", "*.githubusercontent.com")

_AUTHORITY = re.compile(r"(?:[a-z][\w+.:-]{0,30}://)?([^/?#]*)", re.IGNORECASE)
_HOST = re.compile(r"(?:[\w.:%+~-]*@)?(?:\[([\da-f:]+)\]|([\w.-]*))(?::[^@]*)?")


def host_of(address: str) -> str:
    """Return the host of a URL or `user@host:path`, or UNKNOWN if programs may disagree on it."""
    authority = _AUTHORITY.match(address)
    host = _HOST.fullmatch(authority[1].lower()) if authority else None
    if host is None or UNKNOWN in host[0]:
        return UNKNOWN
    return (host[1] or host[2] or "localhost").rstrip(".")


def is_listed(host: str, hosts: Iterable[str]) -> bool:
    return any(fnmatchcase(host, pattern.lower()) for pattern in hosts)
