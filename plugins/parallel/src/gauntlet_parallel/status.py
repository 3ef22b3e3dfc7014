"""What `status` says of the phases that are under way."""

import json
from contextlib import suppress

from gauntlet import Config, Run, one_line
from gauntlet.status import situation_in_words
from gauntlet_parallel.graph import GRAPH_FILE


def status_fields(run: Run, _config: Config) -> dict[str, object]:
    parent, children = run.state.start.parent, run.children()
    advice = [describe_phase(label, child) for label, child in children.items()]
    if (stop := run.stop) and stop.child:
        stops = (child.state.stop for child in children.values())
        # Unless one has gone on, the stop lists the phases itself.
        is_current = all(each and each.at <= stop.at for each in stops)
        advice = [] if is_current else ["A phase has gone on since the run stopped:", *advice]
    if parent:
        advice.append(f"This is the phase {parent.label} of the run {parent.slug}.")
    return {
        "parent": parent and parent.slug,
        "phases": [
            {
                "id": label,
                "slug": child.slug,
                "state": child.situation,
                "current_step": child.state.current and child.state.current.key,
                "message": child.state.stop and child.state.stop.message,
            }
            for label, child in children.items()
        ],
        "phase_graph": _latest_graph(run),
        "advice": advice,
    }


def _latest_graph(run: Run) -> object:
    for step in reversed(run.state.steps):
        if step.planned.type == "side_by_side" and step.attempts:
            with suppress(FileNotFoundError, ValueError):
                return json.loads((run.step_folder(step.key) / GRAPH_FILE).read_bytes())
    return []


def describe_phase(label: str, child: Run) -> str:
    step, stop = child.state.current, child.state.stop
    is_between_steps = child.state.ended or (stop and not stop.step)
    place = f" at {step.title}" if step and not is_between_steps else ""
    line = f"{label} is {situation_in_words(child.situation)}{place}"
    return (
        f"{line}: {one_line(stop.message, 200)}; see `gauntlet status {child.slug}`"
        if stop
        else line
    )
