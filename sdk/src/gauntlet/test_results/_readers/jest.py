"""What `jest --json` writes, and vitest's JSON reporter too."""

import json
from collections.abc import Iterator
from pathlib import Path

from gauntlet.test_results._report import Outcome, Result

_OUTCOMES: dict[str, Outcome] = {"passed": "passed", "failed": "failed"}


def read_jest(text: str, tree: Path) -> Iterator[Result]:
    for suite in json.loads(text)["testResults"]:
        file = str(suite["name"]).removeprefix(f"{tree.resolve()}/")
        tests = suite["assertionResults"]
        for test in tests:
            outcome = _OUTCOMES.get(test["status"], "skipped")
            yield Result(
                str(test["title"]), outcome, [file], list(map(str, test["ancestorTitles"]))
            )
        if suite["status"] == "failed" and all(test["status"] != "failed" for test in tests):
            yield Result("(the file)", "failed", [file])
