"""The project's rules for a review. They come from the base, so a change cannot loosen them."""

import re
from collections.abc import Collection, Iterable, Iterator
from functools import cached_property

import attrs

from gauntlet import GauntletError, Git, Halt, StepContext, YamlNode, fenced, printable
from gauntlet_review_cycle import ReviewRules, ReviewSettings

_INSTRUCTION_FILE = re.compile(
    r"(?P<folder>(?:.*/)??)(?:AGENTS\.md|(?:\.claude/)?CLAUDE\.md|\.claude/rules/.*\.md)"
)
_MAX_INSTRUCTION_CHARS = 40_000


@attrs.frozen(slots=False)
class Rules:
    """`base` is the commit whose word counts: the work under review has had no part in it.

    An agent CLI takes files such as AGENTS.md from the checkout or the worktree. If those may hold
    the change's own versions, `clis_load_instructions` is false, and prompts have the base's.
    """

    git: Git
    base: str
    section: ReviewRules
    clis_load_instructions: bool

    def instructions_for(self, paths: Collection[str]) -> str:
        """Return a prompt section with the instructions that cover any of these files."""
        listed = [
            f"For `{each.path}`: {each.text.strip()}"
            for each, covered in zip(self.section.instructions, self._covered, strict=True)
            if not covered.isdisjoint(paths)
        ]
        return "\n\n".join(["## This project's rules for reviews", *listed]) if listed else ""

    def instruction_files_for(self, paths: Collection[str], part_kb: int) -> Iterator[str]:
        """Yield a prompt section for each of the base's instruction files over these `paths`."""
        room = min(_MAX_INSTRUCTION_CHARS, part_kb * 1024 // 2)
        for folder, name in [] if self.clis_load_instructions else self._instruction_files:
            if any(path.startswith(folder) for path in paths):
                text = printable(self.git.query("cat-file", "blob", f"{self.base}:{name}") or "")
                if 0 < len(text) <= room:
                    room -= len(text)
                    yield fenced(f"The team's conventions, not under review: {name}", text)

    @cached_property
    def _instruction_files(self) -> list[tuple[str, str]]:
        """Each file's name, after the folder that it applies to."""
        names = self.git("ls-tree", "-r", "-z", "--name-only", self.base).split("\0")
        matches = filter(None, map(_INSTRUCTION_FILE.fullmatch, names))
        return sorted((match["folder"], match[0]) for match in matches)

    @cached_property
    def _covered(self) -> list[set[str]]:
        listing = ("ls-files", "-z", f"--with-tree={self.base}", "--")
        return [
            set(self.git(*listing, *as_pathspecs([each.path])).split("\0"))
            for each in self.section.instructions
        ]


def load_rules(ctx: StepContext, branch_base: str | None, review_base: str | None) -> Rules:
    """The result is stored, because it decides how a review is split into calls."""
    base = ctx.git.resolve(branch_base) if branch_base else _base_of_run(ctx, review_base)
    if base is None:
        raise Halt("precondition", f"branch_base {branch_base!r} names no commit; create it")

    def read() -> ReviewRules:
        return _section_at(ctx, base) if branch_base else ctx.config.get(ReviewSettings).review

    section = ctx.once("rules", read, ReviewRules)
    return Rules(ctx.git, base, section, clis_load_instructions=branch_base is None)


def as_pathspecs(globs: Iterable[str]) -> list[str]:
    """As a plain pathspec, `*.snap` matches in any folder. As a glob, `**/a` matches at the top."""
    return [f":({magic}){glob}" for glob in globs for magic in ("top", "top,glob")]


def _base_of_run(ctx: StepContext, review_base: str | None) -> str:
    """A review that reaches back before the run's base has part of its change in that base."""
    base, earlier = ctx.run.state.bases[-1], review_base and ctx.git.resolve(review_base)
    return earlier if earlier and ctx.git.contains(base, earlier) else base


def _section_at(ctx: StepContext, base: str) -> ReviewRules:
    name = ctx.config.path.relative_to(ctx.config.root).as_posix()
    text = ctx.git.query("cat-file", "blob", f"{base}:{name}")
    if text is None:
        is_added = ctx.git.query("cat-file", "-e", f"HEAD:{name}") is not None
        return ReviewRules() if is_added else ctx.config.get(ReviewSettings).review
    try:
        section = YamlNode.parse(text.removeprefix("\ufeff"), f"{base[:10]}:{name}")["review"]
        return ReviewRules() if section.value is None else section.read(ReviewRules)
    except GauntletError as error:
        # Stopping would also stop the review of the branch that repairs the file.
        ctx.warn(f"the base's rules for reviews are not used: {error}")
        return ReviewRules()
