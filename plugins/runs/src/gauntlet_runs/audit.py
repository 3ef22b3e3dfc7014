"""The judge's decisions in a run."""

import json
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any


def decisions_in(folder: Path) -> Iterator[dict[str, Any]]:
    path = folder / "judge-audit.jsonl"
    if not path.exists():
        return
    with path.open("rb") as lines:
        for line in lines:
            # A judge that was killed may have left a torn line.
            with suppress(ValueError):
                yield json.loads(line)


def call_in(row: dict[str, Any]) -> str:
    """A tool, with its command or path."""
    given = row["tool_input"]
    subject = given.get("command") or next((v for v in given.values() if isinstance(v, str)), "")
    return f"{row['tool_name']} {subject}"
