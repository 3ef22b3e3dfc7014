"""A Markdown file of tasks with tick boxes. Its shape is read, so it may be in any language."""

import re
from bisect import bisect_left
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Self

import attrs
from markdown_it import MarkdownIt

from gauntlet import GauntletError, display_path, one_line, read_text
from gauntlet.formatting import plural
from gauntlet.plans import TaskGroup

_TASK = re.compile(
    r"(?P<indent>\s*)(?:[-*+]|\d+[.)]|#+)\s*\[\s*(?P<mark>[-~/>!?xXхХ✓✔✅]?)\ufe0f?\s*\](?![(\[])"  # noqa: RUF001
    r"\\?(?:\*(?!\S))?\s*(?P<text>.*)"
)
_TICKS = frozenset("xXхХ✓✔✅")  # noqa: RUF001
_NUMBERED = re.compile(
    r"\W*(?:(?:[^\W\d]+\s*)?\d|(?:第|[阶階]段|步[骤驟]|任[务務])?\s*[一二三四五六七八九十])"
)
_FRONT_MATTER = re.compile(r"\A\s*---\n(?:[\w-]+:.*\n)(?:.*\n)*?---\n")


@attrs.frozen
class Task:
    line: int
    indent: int
    text: str
    is_open: bool


@attrs.define
class Section:
    """The lines from a title at `start` up to `end`, counted from 0."""

    title: str
    start: int
    end: int
    rank: int = 0
    children: list["Section"] = attrs.Factory(list)

    @property
    def is_numbered(self) -> bool:
        """Whether it starts like `2. Build` or `Phase 2`."""
        return bool(_NUMBERED.match(self.title))

    def descendants(self) -> Iterator["Section"]:
        for child in self.children:
            yield child
            yield from child.descendants()


@attrs.frozen
class Checklist:
    path: Path
    lines: list[str]
    tasks: list[Task]
    root: Section

    @classmethod
    def load(cls, path: Path) -> Self:
        # Blank lines in place of the front matter keep the numbers of the others.
        text = _FRONT_MATTER.sub(lambda found: "\n" * found[0].count("\n"), read_text(path))
        # Pasted text has no-break spaces, and Markdown sees no heading with one after its `#`.
        text = text.replace("\N{NO-BREAK SPACE}", " ")
        lines = text.split("\n")
        tokens = MarkdownIt("commonmark").disable("inline").parse(text + "\n\n")
        root = Section("", 0, len(lines))
        parents, quoted = [root], set[int]()
        for index, token in enumerate(tokens):
            start, end = token.map or (0, 0)
            if token.type == "fence" or (
                token.type == "html_block" and token.content.lstrip().startswith("<!--")
            ):
                quoted.update(range(start, end))
                if token.level == 0 and end > len(lines) and any(map(_TASK.match, lines[start:])):
                    raise GauntletError(
                        f"{display_path(path)}:{start + 1}: this code block or comment is never "
                        "closed, and hides the tasks after it; close it"
                    )
            elif token.type == "heading_open" and token.level == 0 and "#" in token.markup:
                section = Section(tokens[index + 1].content, start, len(lines), len(token.markup))
                while parents[-1].rank >= section.rank:
                    parents.pop().end = start
                parents[-1].children.append(section)
                parents.append(section)
        tasks = [
            Task(
                number, len(task["indent"].expandtabs(4)), task["text"], task["mark"] not in _TICKS
            )
            for number, line in enumerate(lines)
            if number not in quoted and (task := _TASK.match(line))
        ]
        return cls(path, lines, tasks, root)

    @property
    def title(self) -> str:
        return next((section.title for section in self.root.children if section.rank == 1), "")

    def tasks_in(self, section: Section) -> list[Task]:
        first, last = (
            bisect_left(self.tasks, line, key=lambda task: task.line)
            for line in (section.start, section.end)
        )
        return self.tasks[first:last]

    def top_sections(self) -> list[Section]:
        """Return the outermost sections with tasks. One that only wraps the others is opened."""
        sections = list(self._opened(self.root))
        return [] if self._only_closes_the_plan(sections) else sections

    def _only_closes_the_plan(self, sections: list[Section]) -> bool:
        """Whether the work is in numbered parts with no boxes, and the boxes are a final check."""
        if not any(task.is_open for task in self.tasks):
            return False
        numbered = [each for each in self.root.descendants() if each.is_numbered]
        is_before = all(each.end <= sections[0].start for each in numbered)
        return len(numbered) > 1 and is_before

    def _opened(self, wrapper: Section) -> Iterator[Section]:
        children = list(filter(self.tasks_in, wrapper.children))
        own = attrs.evolve(wrapper, end=children[0].start if children else wrapper.end)
        if self.tasks_in(own):
            yield own
        for child in children:
            inner = list(filter(self.tasks_in, child.descendants()))
            if len(children) == 1:
                wraps = child.rank == 1 or not child.is_numbered
            else:
                wraps = not child.is_numbered and any(section.is_numbered for section in inner)
            yield from self._opened(child) if wraps and inner else [child]

    def groups(
        self, sections: list[Section], requirements: Callable[[str], list[str]]
    ) -> list[TaskGroup]:
        groups = []
        for section in sections:
            text = "\n".join(self.lines[section.start + bool(section.rank) : section.end])
            is_open = any(task.is_open for task in self.tasks_in(section))
            groups.append(
                TaskGroup(
                    id=f"line {section.start + 1}",
                    title=section.title or self.title or "The tasks",
                    text=text,
                    requirements=list(dict.fromkeys(requirements(text))),
                    left_out=None if is_open else "done",
                )
            )
        return groups

    def text_outside(self, sections: list[Section]) -> str:
        inside = _lines_of(sections)
        return "\n".join(line for number, line in enumerate(self.lines) if number not in inside)

    def remarks(self, sections: list[Section]) -> list[str]:
        """Name what looks like work, and is in none of the `sections`."""
        if not sections:
            return []
        inside, remarks = _lines_of(sections), []
        if strays := [task for task in self.tasks if task.is_open and task.line not in inside]:
            place = f"{display_path(self.path)}:{strays[0].line + 1}"
            items = plural(len(strays), "open item")
            remarks.append(f"Not made a phase: {items} in no group, from {place}")
        for parent in (self.root, *self.root.descendants()):
            numbered = [child for child in parent.children if child.is_numbered]
            if any(child.start in inside for child in numbered):
                remarks += (
                    f"Not made a phase, as it has no tick box: {one_line(child.title)}"
                    for child in numbered
                    if child.start not in inside and not self.tasks_in(child)
                )
        return remarks


def _lines_of(sections: list[Section]) -> set[int]:
    return {line for section in sections for line in range(section.start, section.end)}
