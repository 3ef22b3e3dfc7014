"""What a plan format returns to `gauntlet new --from`. See the hook `gauntlet_plan_formats`."""

from pathlib import Path

import attrs

__all__ = ["OutsidePlan", "TaskGroup"]


@attrs.frozen(kw_only=True)
class TaskGroup:
    """A top-level group of tasks. It becomes a phase, unless `left_out` says why not, as `done`.

    `text` is Markdown. `requirements` are ids in the PRD, such as `FR-3` or `NFR-1.2`. `depends_on`
    has the `id`s of other groups; with None, the group follows the one before it.
    """

    id: str
    title: str
    text: str = ""
    goal: str = ""
    requirements: list[str] = attrs.Factory(list)
    depends_on: list[str] | None = None
    left_out: str | None = None


@attrs.frozen(kw_only=True)
class OutsidePlan:
    """A plan that another tool wrote. `sources` are the files that were read, the tasks' first.

    `prd` and `notes` are Markdown: what to build, and what all phases need to know. If the `prd`
    has no requirements of its own, set `needs_requirements`, and each phase becomes one. With no
    `groups`, the `notes` are the whole plan, for the planner to put into phases. `unread` files
    belong to the plan, and are only named. `remarks` tell the user of tasks that were left out.
    """

    title: str
    sources: list[Path]
    prd: str = ""
    needs_requirements: bool = False
    notes: str = ""
    groups: list[TaskGroup] = attrs.Factory(list)
    unread: list[Path] = attrs.Factory(list)
    remarks: list[str] = attrs.Factory(list)
