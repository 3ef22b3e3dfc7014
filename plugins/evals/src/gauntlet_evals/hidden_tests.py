"""Hidden tests: putting them over any work, and reading what they did.

Mining and judging both use this, so that a case is verified in the way that it is later judged.
"""

import re
from collections.abc import Iterable
from pathlib import Path

from gauntlet import Git, StepContext
from gauntlet.sources import Sources
from gauntlet.test_results import Result

# In a case's reference. It applies to the case's `ref`.
TESTS_PATCH = "tests.patch"

_BEST_FIRST = ("skipped", "passed", "failed")


def sources_of(ctx: StepContext, git: Git, tree: str) -> Sources:
    languages = [each() for each in ctx.plugins.registry("gauntlet_languages").values()]
    return Sources(git, tree, languages)


def differing(one: Sources, other: Sources) -> list[str]:
    return sorted({path for path, _ in one.files.items() ^ other.files.items()})


def with_hidden_tests(work: Sources, hidden: Sources, command: str) -> str:
    """Return the tree of `work`, with the tests of `hidden` and all that decides how they run."""
    scripts = {word.removeprefix("./") for word in re.split(r"[^\w./-]+", command)}
    if "make" in scripts:
        scripts.add("Makefile")
    files: dict[str, tuple[str, str] | bytes | None] = {}
    for path in differing(work, hidden):
        # A test that only the work has could clash with a hidden one. Its data can stay.
        is_test = work.is_for_tests(path) and (path in hidden.files or work.language(path))
        if is_test or path in scripts or work.test_settings(path) != hidden.test_settings(path):
            files[path] = hidden.files.get(path)
        else:
            files[path] = work.with_tests_of(hidden, path)
    return work.tree_with(files)


def name_of(result: Result, tree: Path) -> str:
    """A name for a test that is one line, and the same in whichever folder the test runs."""
    return " ".join(result.stable_id.replace(str(tree), ".").split())


def outcomes(results: Iterable[Result], tree: Path) -> dict[str, str]:
    """Each test's outcome. If several tests have one name, a failure wins."""
    ranked = sorted(results, key=lambda result: _BEST_FIRST.index(result.outcome))
    return {name_of(result, tree): result.outcome for result in ranked}


def listed_tests(content: bytes) -> list[str]:
    lines = content.decode("utf-8-sig", errors="replace").split("\n")
    return [" ".join(line.split()) for line in lines if line.strip()]
