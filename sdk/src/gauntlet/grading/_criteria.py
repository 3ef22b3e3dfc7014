"""Criteria, and the result of grading one."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import Any, Literal

import attrs
from attrs.validators import gt

from gauntlet.grading._work import Citation

FailureCause = Literal[
    "not_attempted",
    "incomplete",
    "incorrect",
    "outdated_api",
    "misleading_docs",
    "tool_friction",
    "no_evidence",
]


def validate_id(_: object, field: "attrs.Attribute[str]", value: str) -> None:
    """An attrs validator: raise `ValueError` unless the value is safe as a folder name."""
    if not re.fullmatch(r"\w[\w.-]{0,63}", value):
        raise ValueError(f"'{field.name}' must be up to 64 letters, digits, '-', '_' and '.'")


def validate_unique_ids(_: object, field: "attrs.Attribute[Any]", items: Sequence[Any]) -> None:
    """An attrs validator: raise `ValueError` if two items have the same `id`, ignoring case."""
    counts = Counter(item.id.lower() for item in items)
    for name, count in counts.items():
        if count > 1:
            raise ValueError(f"'{field.name}' has the id {name!r} twice; rename one")


@attrs.frozen(kw_only=True)
class Criterion:
    """One requirement: a `rubric` that a model judges, or a `check` command that must exit 0.

    Raises `ValueError` unless exactly one of the two is given. `timeout_s` limits the check.
    """

    id: str = attrs.field(validator=validate_id)
    rubric: str | None = None
    check: str | None = None
    timeout_s: float = attrs.field(default=600, validator=gt(0))

    def __attrs_post_init__(self) -> None:
        if (self.rubric is None) == (self.check is None) or not self.text.strip():
            raise ValueError("give exactly one of `rubric` and `check`, and not an empty one")

    @property
    def text(self) -> str:
        """The rubric or the command."""
        return self.rubric or self.check or ""


@attrs.frozen(kw_only=True)
class CriterionResult:
    """The result for the criterion whose id is `criterion`.

    All `citations` are verified. For a failure, `missing` and `cause` say why. `output` is the end
    of a check's output.
    """

    criterion: str
    passed: bool
    reasoning: str
    citations: list[Citation] = attrs.Factory(list)
    missing: str | None = None
    cause: Literal[FailureCause, "check_failed"] | None = None
    observations: list[str] = attrs.Factory(list)
    output: str | None = None
