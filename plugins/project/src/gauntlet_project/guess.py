"""Guessing how a project runs its tests, from its build files."""

from pathlib import Path

# A lock file or a wrapper says more than the manifest beside it, so it comes first.
_BY_FILE = {
    "uv.lock": "uv run pytest",
    "poetry.lock": "poetry run pytest",
    "pnpm-lock.yaml": "pnpm test",
    "yarn.lock": "yarn test",
    "Cargo.toml": "cargo test",
    "go.mod": "go test ./...",
    "mvnw": "./mvnw -q test",
    "pom.xml": "mvn -q test",
    "gradlew": "./gradlew test",
    "pyproject.toml": "python3 -m pytest",
    "setup.py": "python3 -m pytest",
    "pytest.ini": "python3 -m pytest",
    "package.json": "npm test",
    "Makefile": "make test",
}


def guess_test_command(root: Path) -> str | None:
    return next((command for name, command in _BY_FILE.items() if (root / name).is_file()), None)
