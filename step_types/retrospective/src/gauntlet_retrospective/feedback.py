"""Saving the owner's feedback, and turning corrections into triage examples."""

import json

from gauntlet import GauntletError, Project, Run, YamlNode, display_path, write_text
from gauntlet.findings import Correction, RunFeedback, read_feedback, write_feedback

EXAMPLES = "prompts/triage-examples.yaml"

_EXAMPLES_HEADER = "# People's rulings on findings. Triage is shown the five closest to its own.\n"


def record_feedback(project: Project, run: Run, more: RunFeedback) -> None:
    write_feedback(run, read_feedback(run) + more)
    if more.corrections:
        _add_examples(project, more.corrections)


def _add_examples(project: Project, corrections: list[Correction]) -> None:
    """Append lines of JSON, which are valid YAML, so that the file's entries and comments stay."""
    path = project.assets.own_path(EXAMPLES)
    lines = (project.assets.read(EXAMPLES) or _EXAMPLES_HEADER).splitlines()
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
