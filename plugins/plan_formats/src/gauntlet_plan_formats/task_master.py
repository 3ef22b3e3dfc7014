"""Task Master: a `tasks.json`, with one list of tasks or with one for each tag."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import attrs

from gauntlet import GauntletError, display_path, one_line, read_text
from gauntlet.plans import OutsidePlan, TaskGroup

_Task = dict[str, Any]

_PLACES = ("tasks.json", "tasks/tasks.json", ".taskmaster/tasks/tasks.json")
_DONE = ("done", "completed")
_DROPPED = ("cancelled", "canceled", "deferred")
_OPEN = ("pending", "in-progress", "review", "blocked", "")
_PROSE = {"description": "", "details": "", "testStrategy": "How to test it: "}
_DEFAULT_TAG = "master"


def read(path: Path) -> OutsidePlan | None:
    candidates = [path / place for place in _PLACES] if path.is_dir() else [path]
    file = next((c for c in candidates if c.suffix.lower() == ".json" and c.is_file()), None)
    tags = _tags(file) if file else {}
    if not (file and tags):
        return None
    home = file.absolute().parent.parent
    tag = next(tag for tag in (_current_tag(home), _DEFAULT_TAG, *tags) if tag in tags)
    others = [name for name in tags if name != tag and not all(map(_left_out, tags[name]))]
    remarks = []
    if others:
        remarks.append(
            f"Only the tag {tag} was read. For the open tasks of {', '.join(others)}, first run "
            "`task-master use-tag NAME`"
        )
    statuses = {_status(each) for task in tags[tag] for each in (task, *_subtasks(task))}
    if unknown := statuses.difference(_OPEN, _DONE, _DROPPED):
        remarks.append(f"Unknown statuses count as open: {one_line(', '.join(sorted(unknown)))}")
    # The project's first PRD says nothing of the work under later tags.
    is_first = tag == _DEFAULT_TAG and home.name == ".taskmaster"
    prds = sorted(home.glob("docs/[Pp][Rr][Dd].*"))[:1] if is_first else []
    positions = {_id(task["id"]): position for position, task in enumerate(tags[tag])}
    groups = [_group(task, positions) for task in tags[tag]]
    if not any(group.depends_on for group in groups):
        # Nobody has filled them in, which does not make the tasks independent.
        groups = [attrs.evolve(group, depends_on=None) for group in groups]
    return OutsidePlan(
        title=f"The open tasks of {tag}",
        sources=[file, *prds],
        prd="".join(map(read_text, prds)),
        needs_requirements=True,
        groups=groups,
        remarks=remarks,
    )


def _json(path: Path) -> Any:
    try:
        return json.loads(read_text(path))
    except json.JSONDecodeError as error:
        problem = f"{display_path(path)}:{error.lineno}: not JSON ({error.msg}); fix it"
        raise GauntletError(problem) from None
    except (RecursionError, ValueError):
        raise GauntletError(f"{display_path(path)}: a value is too deep or too long") from None


def _current_tag(home: Path) -> str:
    state = _json(home / "state.json") if (home / "state.json").is_file() else None
    return str(state.get("currentTag")) if isinstance(state, dict) else _DEFAULT_TAG


def _tags(file: Path) -> dict[str, list[_Task]]:
    """Return the tasks under each tag, or nothing if this is some other JSON."""
    data, origin = _json(file), display_path(file)
    if not isinstance(data, dict):
        return {}
    tags = {}
    for tag, value in ({_DEFAULT_TAG: data} if "tasks" in data else data).items():
        if isinstance(value, dict) and "tasks" in value:
            place = "tasks" if value is data else f"{one_line(tag)}.tasks"
            tags[tag] = _checked(value["tasks"], f"{origin}: {place}", ("id", "title"))
        elif tag == _DEFAULT_TAG:
            tags[tag] = _checked(value, f"{origin}: {tag}", ("id", "title"))
    return tags


def _checked(tasks: Any, place: str, keys: tuple[str, ...]) -> list[_Task]:
    if not isinstance(tasks, list):
        raise GauntletError(f"{place}: must be a list of tasks")
    for index, task in enumerate(tasks):
        if not isinstance(task, dict) or any(task.get(key) in (None, "") for key in keys):
            raise GauntletError(f"{place}[{index}]: must be an object with {' and '.join(keys)}")
        if not isinstance(task.get("dependencies") or [], list):
            raise GauntletError(f"{place}[{index}].dependencies: must be a list of ids")
        _checked(_subtasks(task), f"{place}[{index}].subtasks", ("title",))
    return tasks


def _subtasks(task: _Task) -> list[_Task]:
    return task.get("subtasks") or []


def _id(value: object) -> str:
    """Some tools that edit the file write 9 as `9.0`."""
    return str(value).strip().removesuffix(".0")


def _status(task: _Task) -> str:
    return str(task.get("status") or "").strip().lower()


def _left_out(task: _Task) -> str | None:
    status = _status(task)
    if status in _DROPPED:
        return status
    return "done" if status in _DONE and all(map(_left_out, _subtasks(task))) else None


def _group(task: _Task, positions: dict[str, int]) -> TaskGroup:
    name = _id(task["id"])
    needs = [_id(need) for need in task.get("dependencies") or []]
    needs = [need if need in positions else need.partition(".")[0] for need in needs]
    # A sub-task names one of another task as `2.1`, and its own siblings by a bare number.
    for subtask in _subtasks(task):
        for need in subtask.get("dependencies") or []:
            parent, dot, _ = _id(need).partition(".")
            if dot and positions.get(parent, len(positions)) < positions[name]:
                needs.append(parent)
    return TaskGroup(
        id=name,
        title=f"{name}. {task['title']}" if name.isdigit() else f"{task['title']} ({name})",
        goal=str(task.get("description") or ""),
        text="\n\n".join(_paragraphs(task)),
        depends_on=[need for need in needs if need != name],
        left_out=_left_out(task),
    )


def _paragraphs(task: _Task) -> Iterator[str]:
    yield from (f"{label}{task[key]}" for key, label in _PROSE.items() if task.get(key))
    for subtask in _subtasks(task):
        if reason := _left_out(subtask):
            yield f"- [x] {subtask['title']} ({reason})"
        else:
            body = "\n\n".join([str(subtask["title"]), *_paragraphs(subtask)])
            yield "- [ ] " + body.replace("\n", "\n  ").replace("\n  \n", "\n\n")
