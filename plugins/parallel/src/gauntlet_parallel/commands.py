"""Which of the phases' `shell` steps are repeated on a merge, and how."""

import json
from collections.abc import Iterator, Mapping
from typing import Any

from gauntlet import Run, StepState, YamlNode

Keys = dict[str, Any]

# A confined command may wait for ever for something that is hidden from it.
_LEAST_TRIAL_S = 60
_TRIAL_SLOWDOWN = 10


def steps_of_type(run: Run, kind: str) -> Iterator[Keys]:
    stages = YamlNode.load(run.folder / "pipeline.yaml").value["stages"]
    return (step for stage in stages for step in stage["steps"] if step["type"] == kind)


def repeats(run: Run, stage: str, phase: Mapping[str, Any], commit: str) -> Iterator[Keys]:
    """Yield a step for each command that may have checked a `phase`, whose work is in `commit`."""
    shells = {step["id"]: step for step in steps_of_type(run, "shell")}
    own = (s for s in run.state.steps if (s.planned.stage, s.label) == (stage, phase["id"]))
    ran = [state for state in own if state.status == "done" and state.attempts]
    item = json.dumps({key: phase[key] for key in phase if key != "section"}, default=str)
    for state in ran:
        step = shells.get(state.id)
        if step is None or step.get("repeat_on_merge") is False:
            continue
        keys: Keys = {key: step[key] for key in ("run", "sandbox", "timeout_s") if key in step}
        if _is_check(step):
            yield {"type": "shell", "item": item, **keys}
        # A step that began before the phase had changed anything did not check its work.
        elif state.attempts[0].start != ran[0].attempts[0].start:
            yield _trial(state, commit) | {"item": item, **keys}


def undeclared(run: Run, stage: str) -> list[str]:
    """The ids of the stage's commands of which nothing says whether they are checks."""
    later = [step.id for step in run.state.start.steps if step.stage == stage][1:]
    steps = (step for step in steps_of_type(run, "shell") if step["id"] in later)
    return [s["id"] for s in steps if s.get("repeat_on_merge") is None and not _is_check(s)]


def _is_check(step: Keys) -> bool:
    return bool(step.get("repeat_on_merge") or step.get("on_fail")) or "test_command" in step["run"]


def _trial(state: StepState, commit: str) -> Keys:
    return {
        "type": "shell_trial",
        "alone": commit,
        "changed_files": any(each.end not in (None, each.start) for each in state.attempts),
        "timeout_s": _LEAST_TRIAL_S + round(_TRIAL_SLOWDOWN * state.duration_s),
    }
