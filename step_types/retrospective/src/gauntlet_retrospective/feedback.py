"""What a run's owner made of it."""

import json
from typing import Literal

import attrs

from gauntlet import GauntletError, Project, Run, YamlNode, display_path, unstructure, write_text

EXAMPLES = "prompts/triage-examples.yaml"

Verdict = Literal["legitimate", "bikeshedding", "premature_optimization", "not_applicable"]

_ABOUT_EXAMPLES = "# People's rulings on findings. Triage is shown the five closest to its own.\n"


@attrs.frozen(kw_only=True)
class Correction:
    finding: str
    claim: str
    was: str | None
    verdict: Verdict
    reason: str


@attrs.frozen(kw_only=True)
class Feedback:
    rating: int | None = None
    misses: list[str] = attrs.Factory(list)
    corrections: list[Correction] = attrs.Factory(list)
    notes: list[str] = attrs.Factory(list)

    def __bool__(self) -> bool:
        return self != Feedback()

    def __add__(self, later: "Feedback") -> "Feedback":
        corrections = {each.finding: each for each in (*self.corrections, *later.corrections)}
        return Feedback(
            rating=later.rating or self.rating,
            misses=list(dict.fromkeys([*self.misses, *later.misses])),
            corrections=list(corrections.values()),
            notes=list(dict.fromkeys([*self.notes, *later.notes])),
        )

    @property
    def has_a_lesson(self) -> bool:
        return bool(self.misses or self.corrections or self.notes)


def feedback_on(run: Run) -> Feedback:
    path = run.folder / "retro" / "feedback.json"
    return YamlNode.load(path).read(Feedback) if path.exists() else Feedback()


def record(project: Project, run: Run, more: Feedback) -> None:
    whole = json.dumps(unstructure(feedback_on(run) + more), indent=2, ensure_ascii=False)
    write_text(run.folder / "retro" / "feedback.json", whole + "\n")
    if more.corrections:
        _add_examples(project, more.corrections)


def _add_examples(project: Project, corrections: list[Correction]) -> None:
    """A line of JSON is also YAML, and leaves the person's own entries and comments as they are."""
    path = project.assets.own_path(EXAMPLES)
    lines = (project.assets.read(EXAMPLES) or _ABOUT_EXAMPLES).splitlines()
    for each in corrections:
        example = {
            "claim": each.claim,
            "verdict": each.verdict,
            "was": each.was,
            "reason": each.reason,
        }
        line = f"- {json.dumps(example, ensure_ascii=False)}"
        same_claim = line.partition(', "verdict": ')[0] + ","
        lines = [*(other for other in lines if not other.startswith(same_claim)), line]
    text = "\n".join(lines) + "\n"
    try:
        YamlNode.parse(text, "")
    except GauntletError:
        remedy = "write it as a list with an unindented `- ` before each example"
        raise GauntletError(f"nothing can be added to {display_path(path)}; {remedy}") from None
    write_text(path, text)
