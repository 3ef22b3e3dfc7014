"""What work is held to, and what is found."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import Any, Literal

import attrs
from attrs.validators import gt

from gauntlet_rubric.evidence import Citation

Cause = Literal[
    "not_attempted",
    "incomplete",
    "incorrect",
    "outdated_api",
    "misleading_docs",
    "tool_friction",
    "no_evidence",
]


def an_id(_: object, field: "attrs.Attribute[str]", value: str) -> None:
    if not re.fullmatch(r"\w[\w.-]{0,63}", value):
        raise ValueError(f"'{field.name}' must be up to 64 letters, digits, '-', '_' and '.'")


def with_distinct_ids(_: object, field: "attrs.Attribute[Any]", items: Sequence[Any]) -> None:
    """Ids name folders, and some file systems ignore case."""
    counts = Counter(item.id.lower() for item in items)
    for name in (name for name, count in counts.items() if count > 1):
        raise ValueError(f"'{field.name}' has the id {name!r} twice; rename one")


@attrs.frozen(kw_only=True)
class Criterion:
    """A `rubric` is for a model to judge. A `check` is a command that passes by exiting 0."""

    id: str = attrs.field(validator=an_id)
    rubric: str | None = None
    check: str | None = None
    timeout_s: float = attrs.field(default=600, validator=gt(0))

    def __attrs_post_init__(self) -> None:
        if (self.rubric is None) == (self.check is None) or not self.text.strip():
            raise ValueError("give exactly one of `rubric` and `check`, and not an empty one")

    @property
    def text(self) -> str:
        return self.rubric or self.check or ""


@attrs.frozen(kw_only=True)
class Ruling:
    """One criterion's verdict. Each of its citations has been found in the evidence."""

    criterion: str
    passed: bool
    reasoning: str
    citations: list[Citation] = attrs.Factory(list)
    missing: str | None = None
    cause: Literal[Cause, "check_failed"] | None = None
    observations: list[str] = attrs.Factory(list)
    output: str | None = None
