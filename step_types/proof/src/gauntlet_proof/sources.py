"""The files of one git tree, as the languages read them."""

import os
import re
from collections.abc import Iterable, Sequence

from gauntlet import Git
from gauntlet.languages import Language, Outline

MAX_SOURCE_BYTES = 1024 * 1024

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


class Sources:
    """`files` has the mode and the blob of each path."""

    def __init__(self, git: Git, tree: str, languages: Sequence[Language]) -> None:
        self.tree = tree
        self.files: dict[str, tuple[str, str]] = {}
        self._git = git
        self._languages = languages
        self._contents: dict[str, bytes] = {}
        self._outlines: dict[str, Outline] = {}
        for entry in filter(None, git("ls-tree", "-r", "-z", tree).split("\0")):
            facts, _, path = entry.partition("\t")
            mode, _, blob = facts.split()
            self.files[path] = (mode, blob)

    def language(self, path: str) -> Language | None:
        return next((each for each in self._languages if path.endswith(each.suffixes)), None)

    def is_for_tests(self, path: str) -> bool:
        by_name = any(language.is_test_file(path) for language in self._languages)
        return by_name or bool(_IN_A_TEST_FOLDER.search(path))

    def is_product(self, path: str) -> bool:
        """Whether a file holds code that people write, and that tests are expected to cover."""
        if self.is_for_tests(path) or _NOT_THE_PRODUCT.search(path) or not self.language(path):
            return False
        return not _GENERATED.search(self.read(path)[:1000])

    def is_too_large(self, path: str) -> bool:
        is_file = path in self.files and self.files[path][0].startswith("100")
        return is_file and int(self._git("cat-file", "-s", self.files[path][1])) > MAX_SOURCE_BYTES

    def read(self, path: str) -> bytes:
        """The content is empty for a link, a submodule, and a file that is missing or too large."""
        if path not in self._contents:
            mode, blob = self.files.get(path, ("", ""))
            readable = mode.startswith("100") and not self.is_too_large(path)
            text = self._git("cat-file", "blob", blob) + "\n" if readable else ""
            self._contents[path] = os.fsencode(text)
        return self._contents[path]

    def outline(self, path: str) -> Outline:
        if path not in self._outlines:
            language = self.language(path)
            self._outlines[path] = (
                language.outline(path, self.read(path)) if language else Outline()
            )
        return self._outlines[path]

    def test_settings(self, path: str) -> str:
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
