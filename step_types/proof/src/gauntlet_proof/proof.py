"""What the experiments found. `gauntlet prove --format json` prints it."""

import json
from pathlib import Path
from typing import Literal, Self

import attrs

from gauntlet import structure, unstructure, write_text

_FILE = "proof.json"

WithoutChange = Literal["fails", "does_not_load", "passes", "flaky", "not_checked"]
Fate = Literal["removed", "skipped", "emptied", "loosened", "changed", "retired"]


@attrs.frozen(kw_only=True)
class Subject:
    """A test or a function, and its place if that is known."""

    name: str
    path: str | None = None
    line: int | None = None

    @property
    def place(self) -> str:
        return ":".join(str(part) for part in (self.path, self.line) if part)


@attrs.frozen(kw_only=True)
class NewTest(Subject):
    """A test that the change adds or edits."""

    without_change: WithoutChange


@attrs.frozen(kw_only=True)
class ChangedFunction(Subject):
    """`detail` names the test that noticed it, or says why it was not checked."""

    new: bool
    verdict: Literal["noticed", "unnoticed", "not_checked"]
    detail: str = ""


@attrs.frozen(kw_only=True)
class OldTest(Subject):
    """A test that passed on the base, and that no longer holds as it was.

    One that `changed` expects something else now. One that is `retired` went with its function.
    """

    fate: Fate
    diff: list[str] = attrs.Factory(list)

    @property
    def weakened(self) -> bool:
        return self.fate not in ("changed", "retired")


@attrs.frozen(kw_only=True)
class SettingsChange:
    """A change to how tests are run or reported."""

    path: str
    diff: list[str]


@attrs.define(kw_only=True)
class ClauseVerdict:
    """Sentences about a clause. The builder can close the `gaps`, but not what is `unchecked`."""

    id: str
    clause: str
    tests: list[str]
    shown: list[str] = attrs.Factory(list)
    gaps: list[str] = attrs.Factory(list)
    unchecked: list[str] = attrs.Factory(list)


@attrs.define(kw_only=True)
class Proof:
    """If the experiments `could_not_run`, that says why.

    `failures` are the tests that fail in a clean tree and did not on the base. `output` is the end
    of what the suite printed, if either is set. `unchecked` has sentences on what was left out.
    """

    could_not_run: str | None = None
    failures: list[str] = attrs.Factory(list)
    output: list[str] = attrs.Factory(list)
    clauses: list[ClauseVerdict] = attrs.Factory(list)
    new_tests: list[NewTest] = attrs.Factory(list)
    functions: list[ChangedFunction] = attrs.Factory(list)
    old_tests: list[OldTest] = attrs.Factory(list)
    settings: list[SettingsChange] = attrs.Factory(list)
    flaky: list[str] = attrs.Factory(list)
    unchecked: list[str] = attrs.Factory(list)

    @property
    def weakened(self) -> list[OldTest]:
        return [test for test in self.old_tests if test.weakened]

    @property
    def unnoticed(self) -> list[ChangedFunction]:
        return [function for function in self.functions if function.verdict == "unnoticed"]

    @property
    def untested(self) -> list[ChangedFunction]:
        return [function for function in self.unnoticed if function.new]

    @property
    def has_alarm(self) -> bool:
        return bool(self.failures or self.weakened or self.untested)

    def save(self, folder: Path) -> None:
        write_text(folder / _FILE, json.dumps(unstructure(self), indent=2))

    @classmethod
    def load(cls, folder: Path) -> Self:
        return structure(json.loads((folder / _FILE).read_bytes()), cls)
