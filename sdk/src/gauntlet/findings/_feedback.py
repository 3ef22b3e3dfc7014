"""The feedback on a run that its owner gave with `gauntlet feedback`."""

import json

import attrs

import gauntlet
from gauntlet import Run, unstructure, write_text
from gauntlet.findings._ledger import TriageVerdict

_FEEDBACK_FILE = "retro/feedback.json"


@attrs.frozen(kw_only=True)
class Correction:
    """A person's `verdict` on the finding named `finding`, in place of the one that it `was`."""

    finding: str
    claim: str
    was: str | None
    verdict: TriageVerdict
    reason: str


@attrs.frozen(kw_only=True)
class RunFeedback:
    """Feedback on a run: a `rating` from 1 to 5, defects that it missed, corrections and notes.

    It is false if it is empty. `earlier + later` merges two.
    """

    rating: int | None = None
    misses: list[str] = attrs.Factory(list)
    corrections: list[Correction] = attrs.Factory(list)
    notes: list[str] = attrs.Factory(list)

    def __bool__(self) -> bool:
        return self != RunFeedback()

    def __add__(self, later: "RunFeedback") -> "RunFeedback":
        corrections = {each.finding: each for each in (*self.corrections, *later.corrections)}
        return RunFeedback(
            rating=later.rating or self.rating,
            misses=list(dict.fromkeys([*self.misses, *later.misses])),
            corrections=list(corrections.values()),
            notes=list(dict.fromkeys([*self.notes, *later.notes])),
        )

    @property
    def has_comments(self) -> bool:
        """Whether it holds more than a rating."""
        return bool(self.misses or self.corrections or self.notes)


def read_feedback(run: Run) -> RunFeedback:
    """Return the feedback on a run, which may be empty. Raises `GauntletError` if it is damaged."""
    path = run.folder / _FEEDBACK_FILE
    return gauntlet.YamlNode.load(path).read(RunFeedback) if path.exists() else RunFeedback()


def write_feedback(run: Run, feedback: RunFeedback) -> None:
    """Replace the stored feedback on a run."""
    text = json.dumps(unstructure(feedback), indent=2, ensure_ascii=False)
    write_text(run.folder / _FEEDBACK_FILE, text + "\n")
