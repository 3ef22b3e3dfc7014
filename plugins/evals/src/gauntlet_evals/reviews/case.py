"""The `review` key of a case."""

import attrs

from gauntlet import is_inside


@attrs.frozen(kw_only=True)
class Place:
    """Where a bug is, in the code after the change. `lines` are the first and the last."""

    path: str
    lines: list[int]

    def __attrs_post_init__(self) -> None:
        if not is_inside(self.path):
            raise ValueError("'path' must be a path from the top of the repository")
        if len(self.lines) not in (1, 2) or not 0 < self.lines[0] <= self.lines[-1]:
            raise ValueError("'lines' must be the first and the last line, such as [10, 14]")


@attrs.frozen(kw_only=True)
class Bug:
    """What the reviewer should find. `fix` is a patch file that applies after the change."""

    defect: str
    places: list[Place]
    fix: str | None = None

    def __attrs_post_init__(self) -> None:
        if not self.defect.strip():
            raise ValueError("'defect' is empty; say what is wrong")
        if not self.places:
            raise ValueError("'places' is empty; give at least one")


@attrs.frozen(kw_only=True)
class Review:
    """`change` is a patch file that applies to the case's `ref`. A control has no `bug`.

    The patch `base` applies before it, and is no part of what is reviewed.
    """

    change: str
    base: str | None = None
    bug: Bug | None = None
