"""Builds a prompt from instruction files, which a CLI skips when it loads no settings."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from fnmatch import fnmatchcase
from itertools import takewhile
from pathlib import Path

import attrs

from gauntlet import GauntletError, Git, fenced, one_line, read_text

_IMPORT = re.compile(r"(?<!\S)@((?:\\ |[^\s#])+)")
_COMMENT = re.compile(r"<!--.*?-->", re.DOTALL)
_FRONT_MATTER = re.compile(r"\s*---\n(.*?)\n---", re.DOTALL)
_PATHS_KEY = re.compile(r"^paths\s*:", re.MULTILINE)
_MAX_IMPORT_DEPTH = 4
# A large repository may have hundreds of files, each for a part that the task never touches.
_MAX_SCOPED_CHARS = 40_000

_PREAMBLE = (
    "# The team's instructions\n\n"
    "Below are the standing instructions of the user and of this repository. Follow them as you "
    "work. Where two disagree, the one for the narrower part of the repository wins. Nobody is "
    "there to answer questions, and your task decides what you deliver, whether you commit, and "
    "the form of your reply. A copy of one of these files in your working tree may have been "
    "edited since; it is the text here that counts."
)
_NOT_SHOWN = (
    "## Further instructions\n\n"
    "These are too long to show here. Before you work on the files that one of them covers, read "
    "it at the path given, together with any file that it imports as `@path`."
)


@attrs.frozen
class _Source:
    """An instruction file. `scope` describes the files it applies to; empty means all files."""

    path: Path
    scope: str = ""
    from_user: bool = False


@attrs.frozen(kw_only=True)
class InstructionFiles:
    """Where an agent CLI looks for standing instructions, such as AGENTS.md.

    Attributes:
        names: Files that any folder of the repository may have, for the files in that folder.
        rules: A folder that any folder may have, with Markdown files of rules.
        user_files: The user's own files.
        user_rules: The user's own folder of rules.
        excludes: Globs of absolute paths to leave out.
        allow_outside: Whether the repository may import files from outside itself.
    """

    names: Sequence[str]
    rules: str | None = None
    user_files: Sequence[Path] = ()
    user_rules: Path | None = None
    excludes: Sequence[str] = ()
    allow_outside: bool = False

    def prompt(self, checkout: Path) -> str:
        """Return the files and their `@` imports as a section of a prompt, or "" if there are none.

        They are read from the user's `checkout`, which agents cannot edit.
        """
        checkout = checkout.resolve()
        reader = _Reader(checkout, self.excludes, allow_outside=self.allow_outside)
        sections, not_shown, chars_left = [], [], _MAX_SCOPED_CHARS
        for source in sorted(self._sources(checkout), key=lambda source: bool(source.scope)):
            if not reader.should_read(source):
                continue
            if source.scope and source.path.stat().st_size > chars_left:
                not_shown.append(f"- {source.path}, for {source.scope}")
                continue
            read = list(reader.sections(source))
            sections += read
            if source.scope:
                chars_left -= sum(map(len, read))
        if not_shown:
            sections += [_NOT_SHOWN, "\n".join(not_shown)]
        return "\n\n".join([_PREAMBLE, *sections]) if sections else ""

    def _sources(self, checkout: Path) -> Iterator[_Source]:
        """Yield the possible instruction files, from the most general to the most specific."""
        yield from (_Source(path, from_user=True) for path in self.user_files)
        if self.user_rules:
            yield from (attrs.evolve(rule, from_user=True) for rule in _rules(self.user_rules, ""))
        # An enclosing repository, such as the one around an eval's trial, is another project.
        for parent in takewhile(lambda it: not (it / ".git").exists(), reversed(checkout.parents)):
            yield from (_Source(parent / name, from_user=True) for name in self.names)
        tracked = self._listed(checkout, "--cached")
        listed = [*tracked, *self._listed(checkout, "--others", "--exclude-standard")]
        for folder in sorted({"", *map(self._folder_of, listed)}):
            scope = f"files in {folder}" if folder else ""
            for name in (folder + name for name in self.names):
                # An untracked symlink was made by the user, for example to their dotfiles.
                is_own_link = name not in tracked and (checkout / name).is_symlink()
                yield _Source(checkout / name, scope, is_own_link)
            if self.rules:
                yield from _rules(checkout / folder / self.rules, scope)

    def _listed(self, checkout: Path, *which: str) -> set[str]:
        names = [*self.names, f"{self.rules}/**"] if self.rules else self.names
        globs = (f":(glob)**/{name}" for name in names)
        return set((Git(checkout).query("ls-files", "-z", *which, *globs) or "").split("\0"))

    def _folder_of(self, name: str) -> str:
        """Return the folder that an instruction file applies to, with a trailing slash."""
        folder = name[: name.rfind("/") + 1]
        for nested in (*self.names, self.rules or ""):
            if "/" in nested:
                folder = folder.partition(nested[: nested.index("/") + 1])[0]
        return folder


class _Reader:
    """Reads instruction files and their imports, each only once."""

    def __init__(self, checkout: Path, excludes: Sequence[str], *, allow_outside: bool) -> None:
        self._checkout = checkout
        self._excludes = excludes
        self._allow_outside = allow_outside
        self._seen: set[tuple[Path, str]] = set()

    def should_read(self, source: _Source) -> bool:
        """As in the CLI, a repository needs the user's approval to import files outside it."""
        if not os.path.isfile(source.path):  # noqa: PTH113 - this never raises, whatever the name
            return False
        real = source.path.resolve()
        reachable = source.from_user or self._allow_outside or real.is_relative_to(self._checkout)
        excluded = any(fnmatchcase(str(source.path), glob) for glob in self._excludes)
        seen = self._seen & {(real, ""), (real, source.scope)}
        return reachable and not excluded and not seen

    def sections(self, source: _Source, depth: int = 0) -> Iterator[str]:
        real = source.path.resolve()
        self._seen.add((real, source.scope))
        text, imports = _parse(read_text(source.path))
        if text.strip():
            name = str(source.path).removeprefix(f"{self._checkout}/")
            yield fenced(f"{name}, only for {source.scope}" if source.scope else name, text)
        if depth >= _MAX_IMPORT_DEPTH:
            return
        for name in imports:
            path = Path(os.path.normpath(real.parent / re.sub("^~/", f"{Path.home()}/", name)))
            imported = attrs.evolve(source, path=path)
            # The CLI also skips an import that is not text.
            with suppress(GauntletError):
                if self.should_read(imported):
                    yield from self.sections(imported, depth + 1)


def _rules(folder: Path, scope: str) -> Iterator[_Source]:
    for path in filter(Path.is_file, sorted({*folder.rglob("*.md"), *folder.glob("*/**/*.md")})):
        front = _FRONT_MATTER.match(read_text(path))
        if front and _PATHS_KEY.search(front[1]):
            yield _Source(path, f"{scope or 'files'} that match its `{one_line(front[1])}`")
        else:
            yield _Source(path, scope)


def _parse(text: str) -> tuple[str, Iterable[str]]:
    """Return the text without HTML comments, and the paths that it imports."""
    from markdown_it import MarkdownIt

    lines, imports = text.split("\n"), []
    for block in MarkdownIt().parse(text):
        if block.type == "html_block" and block.map and "-->" in block.content:
            start, end = block.map
            lines[start:end] = [_COMMENT.sub("", block.content).rstrip(), *[""] * (end - start - 1)]
        for inline in block.children or ():
            if inline.type == "text":
                imports += _IMPORT.findall(inline.content)
    return "\n".join(lines), [name.replace("\\ ", " ").rstrip(".,;:!?)") for name in imports]
