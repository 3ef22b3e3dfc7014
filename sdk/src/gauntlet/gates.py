"""What steps record for the person at a gate or a pull request: evidence and cautions."""

import json
from pathlib import Path
from typing import TypeVar

import attrs

from gauntlet import GauntletError, display_path, structure, unstructure, write_text

__all__ = [
    "Cautions",
    "ClauseEvidence",
    "Highlights",
    "read_cautions",
    "read_clauses",
    "read_highlights",
    "write_cautions",
    "write_clauses",
    "write_highlights",
]

T = TypeVar("T")

_CLAUSES_FILE = "clauses.json"
_CAUTIONS_FILE = "cautions.json"
_HIGHLIGHTS_FILE = "highlights.json"


@attrs.frozen(kw_only=True)
class ClauseEvidence:
    """An acceptance clause of the plan. `tests` are the ids of the tests that passed for it.

    `shown` and `not_shown` are sentences on what the experiments found about those tests.
    """

    id: str
    clause: str
    tests: list[str] = attrs.Factory(list)
    shown: list[str] = attrs.Factory(list)
    not_shown: list[str] = attrs.Factory(list)


@attrs.frozen(kw_only=True)
class Cautions:
    """What a person should know before approving a gate.

    `unchecked` is a heading and a diff stat of changes that no step has tested or reviewed.
    `unmet` lists failed preconditions. `not_automatic` says why the gate did not pass by itself.
    `warnings` come from the steps since the last gate. `fallbacks` says who stood in for whom.
    """

    unchecked: list[str] = attrs.Factory(list)
    unmet: list[str] = attrs.Factory(list)
    not_automatic: list[str] = attrs.Factory(list)
    warnings: list[str] = attrs.Factory(list)
    fallbacks: list[str] = attrs.Factory(list)


@attrs.frozen(kw_only=True)
class Highlights:
    """What a step adds to the run's pull request, in plain text.

    `goal` says what the step's phase was for. `leads` are places to look first, and `unchecked` is
    what the step could not check. Both are lines by their title, and are shown for a step that
    gives `Evidence`, until a recheck replaces it. `diffs` has, by the line of a lead, the diff that
    the console shows under it.
    """

    goal: str = ""
    leads: dict[str, list[str]] = attrs.Factory(dict)
    unchecked: dict[str, list[str]] = attrs.Factory(dict)
    diffs: dict[str, list[str]] = attrs.Factory(dict)


def read_clauses(folder: Path) -> list[ClauseEvidence] | None:
    """Return the clauses that the step in `folder` checked, or None if it saved none.

    Raises `GauntletError` if the file is damaged.
    """
    return _read(folder / _CLAUSES_FILE, list[ClauseEvidence])


def write_clauses(folder: Path, clauses: list[ClauseEvidence]) -> None:
    """Save the clauses that a step has checked in its `folder`, for the next gate to show."""
    write_text(folder / _CLAUSES_FILE, json.dumps(unstructure(clauses), indent=2))


def read_cautions(folder: Path) -> Cautions:
    """Return the cautions of the gate in `folder`, which are empty if it saved none.

    Raises `GauntletError` if the file is damaged.
    """
    return _read(folder / _CAUTIONS_FILE, Cautions) or Cautions()


def write_cautions(folder: Path, cautions: Cautions) -> None:
    """Save a gate's cautions in its `folder`, for the console to show."""
    write_text(folder / _CAUTIONS_FILE, json.dumps(unstructure(cautions), indent=2))


def read_highlights(folder: Path) -> Highlights:
    """Return the highlights of the step in `folder`, which are empty if it saved none.

    Raises `GauntletError` if the file is damaged.
    """
    return _read(folder / _HIGHLIGHTS_FILE, Highlights) or Highlights()


def write_highlights(folder: Path, highlights: Highlights) -> None:
    """Save a step's highlights in its `folder`, for the pull request to show."""
    write_text(folder / _HIGHLIGHTS_FILE, json.dumps(unstructure(highlights), indent=2))


def _read(path: Path, cls: type[T]) -> T | None:
    try:
        return structure(json.loads(path.read_bytes()), cls) if path.exists() else None
    except ValueError:
        raise GauntletError(f"{display_path(path)} is damaged; restore or delete it") from None
