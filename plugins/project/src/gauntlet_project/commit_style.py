"""Detects whether a repository requires Conventional Commits."""

import re
from pathlib import Path

_CONFIG_FILES = (
    ".commitlintrc*",
    "commitlint.config.*",
    ".czrc",
    ".cz.*",
    "cz.toml",
    "cz.json",
    "cz.yaml",
)
_SHARED_FILES = (
    "package.json",
    "pyproject.toml",
    ".pre-commit-config.yaml",
    ".husky/commit-msg",
    "lefthook.yml",
)
_TOOLS = re.compile(rb"commitlint|commitizen|conventional-pre-commit")


def uses_conventional_commits(root: Path) -> bool:
    if any(any(root.glob(pattern)) for pattern in _CONFIG_FILES):
        return True
    paths = (root / name for name in _SHARED_FILES)
    return any(_TOOLS.search(path.read_bytes()) for path in paths if path.is_file())
