"""A proposed change to one asset, and the checks that it has to pass."""

import difflib
import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import attrs

from gauntlet import GauntletError, Project, printable, write_text

POLICY = "policy.yaml"

_TARGET = re.compile(r"prompts/[\w./-]+\.md|pipelines/[\w.-]+\.yaml|policy\.yaml")
_ALLOW_LIST = re.compile(
    r"^allow: *(?:\[ *\])? *(#.*)?\n(?=(?:(?: *(?:#.*)?\n)*(?P<indent> *)- )?)", re.MULTILINE
)


@attrs.frozen(kw_only=True)
class Edit:
    old: str = attrs.field(metadata={"doc": "Text that stands once in the file; empty to append."})
    new: str


@attrs.frozen(kw_only=True)
class Draft:
    """A model's proposal. It quotes text, because a model's diff often has wrong line numbers."""

    rationale: str
    slug: str = attrs.field(metadata={"doc": "A few lower-case words, joined by hyphens."})
    target_path: str
    edits: list[Edit]


@attrs.frozen(kw_only=True)
class Change:
    """`allow_rule` is one line of YAML, for the policy's list of that name."""

    target: str
    edits: list[Edit] = attrs.Factory(list)
    allow_rule: str | None = None

    def before(self, project: Project) -> str:
        own_folder = project.assets.own_path(".").resolve()
        inside = project.assets.own_path(self.target).resolve() == own_folder / self.target
        if not _TARGET.fullmatch(self.target) or not inside:
            raise GauntletError(f"{self.target!r} is not a prompt, a pipeline or the policy")
        return project.assets.read(self.target)

    def after(self, project: Project) -> str:
        text = before = self.before(project)
        for edit in self.edits:
            if edit.old and (found := text.count(edit.old)) != 1:
                raise GauntletError(
                    f"it does not apply: {edit.old[:80]!r} stands {found} times in {self.target}"
                )
            added = f"{text.rstrip()}\n\n{edit.new.strip(chr(10))}\n"
            text = text.replace(edit.old, edit.new) if edit.old else added
            if printable(edit.new) != edit.new:
                raise GauntletError("it holds characters that a person could not see")
        text = _with_allow_rule(text, self.allow_rule) if self.allow_rule else text
        if text.strip() == before.strip():
            raise GauntletError(f"it changes nothing in {self.target}")
        return text

    def diff(self, project: Project) -> str:
        sides = (self.before(project).split("\n"), self.after(project).split("\n"))
        names = (f"a/{self.target}", f"b/{self.target}")
        return "\n".join(difflib.unified_diff(*sides, *names, lineterm="")) + "\n"

    @contextmanager
    def as_temporary_file(self, project: Project) -> Iterator[Path]:
        with tempfile.TemporaryDirectory() as folder:
            write_text(Path(folder, self.target), self.after(project))
            yield Path(folder, self.target)

    def problem(self, project: Project) -> str | None:
        """Return why the change cannot be applied now, or None."""
        try:
            with self.as_temporary_file(project) as path:
                try:
                    self._load(project.with_assets({self.target: path}), path)
                except GauntletError as error:
                    where = str(error).partition(f"{self.target}:")[2]
                    return f"the result does not load: {f'line {where}' if where else error}"
        except GauntletError as error:
            return str(error)
        return None

    def _load(self, changed: Project, path: Path) -> None:
        if self.target.startswith("pipelines/"):
            changed.pipeline(path)
        elif self.target == POLICY:
            with changed.judge():
                pass


def _with_allow_rule(policy: str, rule: str) -> str:
    policy = policy.rstrip("\n") + "\n"
    if found := _ALLOW_LIST.search(policy):
        indent = "  " if found["indent"] is None else found["indent"]
        heading = f"allow: {found[1] or ''}".rstrip()
        return f"{policy[: found.start()]}{heading}\n{indent}- {rule}\n{policy[found.end() :]}"
    return f"{policy}\nallow:\n  - {rule}\n"
