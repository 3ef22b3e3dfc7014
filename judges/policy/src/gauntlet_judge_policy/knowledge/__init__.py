"""The built-in knowledge, as TOML files beside this one."""

import tomllib
from functools import cache
from pathlib import Path
from typing import Any

FOLDER = Path(__file__).parent


@cache
def load(name: str) -> dict[str, Any]:
    return tomllib.loads((FOLDER / f"{name}.toml").read_text(encoding="utf-8"))


def word_sets(name: str) -> dict[str, frozenset[str]]:
    """Load a file whose values are space-separated words."""
    return {key: frozenset(text.split()) for key, text in load(name).items()}
