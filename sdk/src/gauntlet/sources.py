"""The files of one git tree, as the languages read them, and trees that are made from it."""

import os
import re
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import ClassVar

from gauntlet import Git
from gauntlet.languages import Language, Outline

__all__ = ["Sources"]

_Entry = tuple[str, str] | bytes | None

_IN_A_TEST_FOLDER = re.compile(
    r"(?:^|/)(?:tests?|specs?|testdata|__(?:tests|mocks|snapshots|fixtures)__)/|\.snap$"
)
_NOT_THE_PRODUCT = re.compile(
    r"^(?:docs?|scripts|tools|dist|build|\.\w+)/|(?:^|/)(?:vendor|third.party|node_modules)/"
    r"|^(?!(?:.*/)?src/)(?:.*/)?(?:_?examples?|bench(?:es|marks?)?|fuzz)/"
    r"|(?:^|/)(?:setup\.py|noxfile\.py|build\.rs)$"
)
_GENERATED = re.compile(rb"@generated|Code generated|DO NOT EDIT")
_MAX_SEARCHED_FILES = 200
_PATHS_AT_ONCE = 200


class Sources:
    """A `tree` of the repository of `git`. `files` has the mode and the blob of each path.

    A file of more than `max_bytes` is not read.
    """

    max_bytes: ClassVar[int] = 1024 * 1024

    def __init__(self, git: Git, tree: str, languages: Sequence[Language]) -> None:
        self.tree = tree
        self.files: dict[str, tuple[str, str]] = {}
        self._git = git
        self._languages = languages
        self._contents: dict[str, bytes] = {}
        self._outlines: dict[str, Outline] = {}
        self._trees: dict[tuple[tuple[str, _Entry], ...], str] = {}
        for entry in filter(None, git("ls-tree", "-r", "-z", tree).split("\0")):
            facts, _, path = entry.partition("\t")
            mode, _, blob = facts.split()
            self.files[path] = (mode, blob)

    def language(self, path: str) -> Language | None:
        """Return the language that reads a file, or None."""
        return next((each for each in self._languages if path.endswith(each.suffixes)), None)

    def is_for_tests(self, path: str) -> bool:
        """Return whether only tests use a file, by its path alone."""
        by_name = any(language.is_test_file(path) for language in self._languages)
        return by_name or bool(_IN_A_TEST_FOLDER.search(path))

    def is_product(self, path: str) -> bool:
        """Whether a file holds code that people write, and that tests are expected to cover."""
        if self.is_for_tests(path) or _NOT_THE_PRODUCT.search(path) or not self.language(path):
            return False
        return not _GENERATED.search(self.read(path)[:1000])

    def is_too_large(self, path: str) -> bool:
        """Return whether a file has more than `max_bytes`."""
        is_file = path in self.files and self.files[path][0].startswith("100")
        return is_file and int(self._git("cat-file", "-s", self.files[path][1])) > self.max_bytes

    def read(self, path: str) -> bytes:
        """The content is empty for a link, a submodule, and a file that is missing or too large."""
        if path not in self._contents:
            mode, blob = self.files.get(path, ("", ""))
            readable = mode.startswith("100") and not self.is_too_large(path)
            text = self._git("cat-file", "blob", blob) + "\n" if readable else ""
            self._contents[path] = os.fsencode(text)
        return self._contents[path]

    def outline(self, path: str) -> Outline:
        """Return what a file holds. That is nothing if no language reads it."""
        if path not in self._outlines:
            language = self.language(path)
            self._outlines[path] = (
                language.outline(path, self.read(path)) if language else Outline()
            )
        return self._outlines[path]

    def test_settings(self, path: str) -> str:
        """Return the part of a file that decides how tests are run or reported."""
        return "".join(each.test_settings(path, self.read(path)) for each in self._languages)

    def containing(self, words: Iterable[str]) -> list[str]:
        """Return files in a known language that have one of the `words`, those for tests first."""
        patterns = [part for word in sorted(set(words)) for part in ("-e", word[:200])][:2000]
        if not patterns:
            return []
        found = self._git.query("grep", "-l", "-z", "-I", "-F", *patterns, self.tree, "--") or ""
        paths = (name.partition(":")[2] for name in found.split("\0"))
        known = sorted(filter(self.language, paths), key=self.is_for_tests, reverse=True)
        return known[:_MAX_SEARCHED_FILES]

    def with_tests_of(self, other: "Sources", path: str) -> tuple[str, str] | bytes | None:
        """Return a file for `tree_with`: this code, with the tests that `other` has in it."""
        own, others = self.outline(path).test_spans, other.outline(path).test_spans
        if path not in self.files or path not in other.files or not (own or others):
            return self.files.get(path)
        source, donor = self.read(path), other.read(path)
        wanted = [donor[start:end] for start, end in others]
        if wanted == [source[start:end] for start, end in own]:
            return self.files[path]
        for start, end in reversed(own):
            source = source[:start] + source[end:]
        return b"\n".join([source, *wanted, b""])

    def tree_with(self, files: Mapping[str, tuple[str, str] | bytes | None]) -> str:
        """Return the git tree with these `files` changed.

        Each is a mode and a blob, new content for a file that exists, or None to remove it.
        """
        key = tuple(item for item in files.items() if item[1] != self.files.get(item[0]))
        if key and key not in self._trees:
            self._trees[key] = self._write_tree(dict(key))
        return self._trees[key] if key else self.tree

    def _write_tree(self, files: Mapping[str, _Entry]) -> str:
        with tempfile.TemporaryDirectory() as folder:
            env, draft = {"GIT_INDEX_FILE": f"{folder}/index"}, Path(folder, "content")
            entries = []
            for path, entry in files.items():
                if isinstance(entry, bytes):
                    draft.write_bytes(entry)
                    blob = self._git("hash-object", "-w", "--no-filters", str(draft))
                    entries.append(f"{self.files[path][0]},{blob},{path}")
                elif entry:
                    entries.append(",".join([*entry, path]))
            self._git("read-tree", self.tree, env=env)
            for some in _batches([path for path, entry in files.items() if entry is None]):
                self._git("update-index", "--force-remove", "--", *some, env=env)
            for some in _batches(entries):
                words = (word for entry in some for word in ("--cacheinfo", entry))
                self._git("update-index", "--add", "--replace", *words, env=env)
            return self._git("write-tree", env=env)


def _batches(items: Sequence[str]) -> Iterator[Sequence[str]]:
    return (items[start : start + _PATHS_AT_ONCE] for start in range(0, len(items), _PATHS_AT_ONCE))
