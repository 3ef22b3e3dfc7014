"""What a review was asked to do. Each run stores it among its pipeline's `vars`."""

from typing import Self

import attrs

from gauntlet import Run, YamlNode
from gauntlet_review.intent import Intent

VARIABLE = "review_request"


@attrs.frozen(kw_only=True)
class Request:
    """`base` is a commit, and `rules` a hash of the reviewer's profile and instructions."""

    base: str
    paths: list[str]
    intent: Intent | None
    rules: str
    fix: bool
    rounds: int
    test: bool
    prove: bool
    full: bool = attrs.field(eq=False)
    only_new: bool = attrs.field(eq=False, default=False)

    @classmethod
    def of(cls, run: Run) -> Self | None:
        """Return None for a review from before requests were stored."""
        stored = YamlNode.load(run.folder / "pipeline.yaml")["vars"][VARIABLE]
        return None if stored.value is None else stored.read(cls)

    def covers(self, later: "Request") -> bool:
        """Whether what this has reviewed need not be read again for a `later` request."""
        same_task = (self.intent, self.rules) == (later.intent, later.rules)
        return same_task and self.covers_paths(later)

    def covers_paths(self, later: "Request") -> bool:
        return self.paths in ([], later.paths)
