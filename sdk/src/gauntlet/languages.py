"""What the experiments need to know about a programming language and about a test runner."""

from collections.abc import Sequence
from pathlib import Path

import attrs

from gauntlet.test_results import Result

__all__ = ["Edit", "Function", "Language", "Outline", "Selection", "SourceTest"]


@attrs.frozen
class Edit:
    """Puts `text` in place of the bytes of a file from `start` up to `end`."""

    start: int
    end: int
    text: str


@attrs.frozen(kw_only=True)
class Function:
    """A function that is inside no other. Its `name` has dots after any class, as in `Cart.total`.

    `signature` and `body` are its tokens, without its name, comments or layout. Each of the `stubs`
    makes it return a neutral value and do nothing else, and they are tried in order. A function
    that does nothing already has none.
    """

    name: str
    line: int
    signature: tuple[str, ...] = ()
    body: tuple[str, ...]
    stubs: tuple[Edit, ...]


@attrs.frozen(kw_only=True)
class SourceTest:
    """A test as its file has it. `names` are those of the classes or groups around it, and its own.

    `tokens` leave out its name, comments and layout. `asserts` says whether it has a check.
    """

    names: tuple[str, ...]
    line: int
    text: str
    tokens: tuple[str, ...]
    asserts: bool = True


@attrs.frozen(kw_only=True)
class Outline:
    """What a file holds. `tokens` are those of the whole file.

    If a language keeps tests in the file that they test, `test_spans` are the ranges of bytes that
    they take up.
    """

    functions: Sequence[Function] = ()
    tests: Sequence[SourceTest] = ()
    tokens: tuple[str, ...] = ()
    test_spans: Sequence[tuple[int, int]] = ()


class Language:
    """Base class of languages, for the hook `gauntlet_languages`.

    It reads the files whose names end with one of its `suffixes`. Each `path` starts at the top of
    the repository.
    """

    suffixes: tuple[str, ...] = ()

    def outline(self, path: str, source: bytes) -> Outline:
        """Return the functions and tests in a file. It must not raise if the syntax is wrong."""
        raise NotImplementedError

    def is_test_file(self, path: str) -> bool:  # noqa: ARG002
        """Return whether only tests use a file. Folders such as `tests` are known already."""
        return False

    def test_settings(self, path: str, source: bytes) -> str:  # noqa: ARG002
        """Return the part of any file that decides how tests are run or reported, if it has one."""
        return ""


@attrs.frozen(kw_only=True)
class Selection:
    """The `tests` that an experiment needs, or all if there are none, for `gauntlet_test_runners`.

    With `stop_early`, it needs only the first failure. `tree` is the run's worktree, for reading.
    """

    tests: Sequence[Result]
    stop_early: bool
    tree: Path
