"""A folder with a `tasks.md` and the documents behind it, as several tools keep a plan."""

from collections.abc import Callable
from pathlib import Path
from typing import Self

import attrs

from gauntlet import GauntletError, display_path, read_text
from gauntlet.plans import OutsidePlan
from gauntlet_plan_formats.checklist import Checklist, Section
from gauntlet_plan_formats.dependencies import with_dependencies

_DOCUMENTS = ("tasks.md", "spec.md", "plan.md", "requirements.md", "design.md", "proposal.md")


@attrs.frozen
class PlanFolder:
    """`entries` are by their names in lower case."""

    path: Path
    entries: dict[str, Path]
    checklist: Checklist

    @classmethod
    def at(cls, path: Path) -> Self | None:
        """Return the plan that `path` is the folder of, or one of the documents of."""
        if not path.is_dir() and path.name.lower() not in _DOCUMENTS:
            return None
        folder = path if path.is_dir() else path.parent
        entries = {entry.name.lower(): entry for entry in sorted(folder.glob("[!.]*"))}
        if "tasks.md" not in entries:
            return None
        checklist = Checklist.load(entries["tasks.md"])
        if not "".join(checklist.lines).strip():
            raise GauntletError(f"{display_path(checklist.path)}: is empty; write the tasks first")
        return cls(folder, entries, checklist)

    def files(self, *names: str) -> list[Path]:
        return [self.entries[name] for name in names if name in self.entries]

    def plan(
        self,
        sections: list[Section],
        *,
        prd: list[Path],
        design: list[Path],
        requirements: Callable[[str], list[str]],
    ) -> OutsidePlan:
        """Return the plan whose groups are `sections`, and whose other documents are these."""
        sources = [self.checklist.path, *prd, *design]
        taken = {source.relative_to(self.path).parts[0].lower() for source in sources}
        notes = [self.checklist.text_outside(sections), *map(read_text, design)]
        groups = self.checklist.groups(sections, requirements)
        return OutsidePlan(
            title=self.path.resolve().name,
            sources=sources,
            prd="\n\n".join(map(read_text, prd)),
            needs_requirements=not prd,
            notes="\n\n".join(notes),
            groups=with_dependencies(self.checklist, sections, groups),
            unread=[path for name, path in self.entries.items() if name not in taken],
            remarks=self.checklist.remarks(sections),
        )
