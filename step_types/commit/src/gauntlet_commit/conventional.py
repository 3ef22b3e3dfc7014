"""Gauntlet's commit messages in the form of Conventional Commits."""

import re
import textwrap

# The strictest limits that commitlint's and commitizen's usual settings have.
_MAX_HEADER = 72
_MAX_LINE = 100

_TYPES = "build|chore|ci|docs|feat|fix|perf|refactor|revert|style|test"
_TYPED = re.compile(rf"(?P<type>(?:{_TYPES})(?:\([^()]+\))?!?): +(?P<summary>\S.*)")
_LABELLED = re.compile(r"(?P<label>[\w.-]{1,24}(?: wip)?): +(?P<summary>\S.*)")
_TYPE_BY_LABEL = {
    r"(PRD|PLAN)\b.*": "docs",
    r"P\d+": "feat",
    r"(P\d+|REVIEW|SYNC)\.r?\d+": "fix",
}


def conventional(message: str) -> str:
    """Turn `P1: Add a flag` into `feat: add a flag (P1)`. A type that it has already is kept."""
    header, _, body = message.strip().partition("\n")
    label, summary = "", header.strip()
    if not _TYPED.fullmatch(summary) and (labelled := _LABELLED.fullmatch(summary)):
        label, summary = labelled["label"], labelled["summary"]
    kind = _type_of(label)
    if typed := _TYPED.fullmatch(summary):
        kind, summary = typed["type"], typed["summary"]
    # The label is no scope, as a repository may allow only scopes of its own.
    suffix = f" ({label})" if label else ""
    summary = _lower_first_word(summary).rstrip(". ") or "update"
    room = max(_MAX_HEADER - len(f"{kind}: {suffix}"), 1)
    if len(summary) > room:
        body = f"{summary}\n\n{body.strip()}"
        summary = textwrap.wrap(summary, room)[0].rstrip(".,;: ")
    lines = (part for line in body.strip().split("\n") for part in _wrapped(line))
    return "\n".join([f"{kind}: {summary}{suffix}", "", *lines]).strip()


def _type_of(label: str) -> str:
    matching = (kind for pattern, kind in _TYPE_BY_LABEL.items() if re.fullmatch(pattern, label))
    return next(matching, "chore")


def _lower_first_word(summary: str) -> str:
    """Commit linters refuse a leading capital. A name such as `parseURL` is kept as it is."""
    first, space, rest = summary.partition(" ")
    return (first.lower() if first.isupper() else first[:1].lower() + first[1:]) + space + rest


def _wrapped(line: str) -> list[str]:
    return textwrap.wrap(line, _MAX_LINE) if len(line) > _MAX_LINE else [line]
