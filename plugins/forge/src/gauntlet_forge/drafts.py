"""Drafts on the forges that know one by the start of its title."""

import re

_PREFIXES = re.compile(r"(?:(?:wip:|\[wip\]|draft:|\[draft\]|\(draft\))\s*)*", re.IGNORECASE)


def titled(title: str, prefix: str = "") -> str:
    """Return `title` with `prefix` in place of any that marks it as a draft."""
    return prefix + _PREFIXES.sub("", title, count=1)
