"""Storing proposals in their run's folder, as JSON and as Markdown."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Literal

import attrs

from gauntlet import Project, Run, YamlNode, fenced, one_line, unstructure, write_text
from gauntlet.formatting import escape_markdown
from gauntlet_retrospective.proposal import Change

Status = Literal["pending", "applied", "rejected", "invalid"]

_FOLDER = "retro/proposals"


@attrs.frozen(kw_only=True)
class Proposal:
    """`author` is an agent profile, or `code`. `diff` is the diff at the time of drafting."""

    slug: str
    source_run: str
    number: int
    title: str
    author: str
    rationale: str
    change: Change
    diff: str = ""
    status: Status = "pending"
    invalid_reason: str | None = None
    commit: str | None = None

    @property
    def id(self) -> str:
        return f"{self.slug}/{self.number:03}"

    @property
    def summary(self) -> str:
        about = f"unfit, as {self.invalid_reason}" if self.invalid_reason else self.change.target
        return one_line(f"{self.id} {self.title}: {about}")

    def save(self, project: Project) -> None:
        name = f"{self.number:03}-{self.title}.json"
        runs = {folder.name: folder for folder in project.run_folders(self.slug)}
        path = runs[self.source_run] / _FOLDER / name
        write_text(path, json.dumps(unstructure(self), indent=2, ensure_ascii=False) + "\n")
        write_text(path.with_suffix(".md"), "\n".join(self._page()) + "\n")

    def _page(self) -> Iterator[str]:
        fields = {
            "status": self.status,
            "source_run": self.source_run,
            "author": self.author,
            "targets": self.change.target,
            "valid": str(self.invalid_reason is None).lower(),
            "invalid_reason": self.invalid_reason or "",
        }
        yield f"# Proposal {self.number:03}: {self.title}\n"
        yield from (f"- {key}: {escape_markdown(value)}".rstrip() for key, value in fields.items())
        yield f"\n## Rationale\n\n{escape_markdown(self.rationale)}\n\n{fenced('Diff', self.diff)}"


def load_proposals(project: Project, slug: str | None = None) -> list[Proposal]:
    folders = (
        run for each in ([slug] if slug else project.slugs()) for run in project.run_folders(each)
    )
    paths: Iterator[Path] = (path for run in folders for path in run.glob(f"{_FOLDER}/[!.]*.json"))
    found = (YamlNode.load(path).read(Proposal) for path in paths)
    return sorted(found, key=lambda proposal: (proposal.slug, proposal.number))


def save_proposal(
    project: Project, run: Run, change: Change, *, title: str, author: str, rationale: str
) -> Proposal | None:
    """Save a new proposal. Return None if the same change was proposed before."""
    earlier, problem = load_proposals(project), change.problem(project)
    if any(proposal.change == change for proposal in earlier):
        return None
    proposal = Proposal(
        slug=run.slug,
        source_run=run.id,
        number=max((each.number for each in earlier if each.slug == run.slug), default=0) + 1,
        title="-".join(re.findall("[a-z0-9]+", title.lower()))[:50].strip("-") or "change",
        author=author,
        rationale=one_line(rationale, 1000),
        change=change,
        diff="" if problem else change.diff(project),
        status="invalid" if problem else "pending",
        invalid_reason=problem and one_line(problem),
    )
    proposal.save(project)
    return proposal
