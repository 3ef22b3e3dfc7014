"""SARIF, the format in which code-scanning services take findings."""

import json
from collections.abc import Mapping, Sequence
from importlib import metadata
from typing import Any
from urllib.parse import quote

__all__ = ["sarif_log", "sarif_result"]

# SARIF reads brackets as a link and braces as a placeholder.
_PLAIN = str.maketrans({"\\": "\\\\", "[": "\\[", "]": "\\]", "{": "{{", "}": "}}"})


def sarif_result(
    rule: str,
    level: str,
    text: str,
    path: str | None = None,
    line: int | None = None,
    end_line: int | None = None,
) -> dict[str, Any]:
    """Return one result. Its `level` is `error`, `warning` or `note`, and its `text` is plain.

    GitHub refuses a result with no place, so one without a `path` is put at the repository's top.
    """
    region = {"startLine": line or 1, "endLine": end_line or line or 1}
    place = {"artifactLocation": {"uri": quote(path or ".")}, "region": region}
    return {
        "ruleId": rule,
        "level": level,
        "message": {"text": text.translate(_PLAIN)},
        "locations": [{"physicalLocation": place}],
    }


def sarif_log(results: Sequence[Mapping[str, Any]], *, successful: bool, **properties: Any) -> str:
    """Return the document with these `results`. `successful` says whether the tool finished."""
    driver = {
        "name": "Gauntlet",
        "version": metadata.version("gauntlet-harness"),
        "rules": [{"id": name} for name in sorted({result["ruleId"] for result in results})],
    }
    run = {
        "tool": {"driver": driver},
        "invocations": [{"executionSuccessful": successful}],
        "results": results,
        "properties": properties,
    }
    return json.dumps({"version": "2.1.0", "runs": [run]}, indent=2)
