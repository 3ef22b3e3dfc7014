"""Where toolchains name their dependencies, and where they put them."""

import re
from pathlib import Path

NEVER_SOURCE = ("node_modules", ".venv", "venv", "target", ".gradle", ".tox")
FOLDERS = (*NEVER_SOURCE, "vendor")
# These work from any path. A virtual environment contains its own path, so it is never linked.
LINKABLE_FOLDERS = ("node_modules", "vendor")

_MANIFESTS = (
    *("package.json", "package-lock.json", "npm-shrinkwrap.json", "pnpm-*.yaml", ".npmrc"),
    *("pyproject.toml", "setup.py", "setup.cfg", "*requirements*.txt", "requirements/*"),
    *("Pipfile", "environment.y*ml", "go.mod", "go.sum", "go.work", "Cargo.toml", "pom.xml"),
    *("*.gradle", "*.gradle.kts", "libs.versions.toml", "Gemfile", "composer.json", "mix.exs"),
    *("*.csproj", "pubspec.yaml", "Package.swift", "*.lock", "*.lockb", "*.lockfile"),
)


def input_pathspecs(command: str, configured: list[str] | None, tree: Path) -> list[str]:
    """The files on which a set-up depends: by default manifests, and any file that it names."""
    if configured is not None:
        return [f":(glob){pattern}" for pattern in configured]
    words = {word for word in re.split(r"[^\w./-]+", command) if len(word) < 200}
    named = [word for word in words if ".." not in word and not word.startswith("/")]
    return [
        *(f":(glob)**/{name}" for name in _MANIFESTS),
        *(f":(literal){name}" for name in named if (tree / name).is_file()),
        *(f":(exclude,glob)**/{name}/**" for name in FOLDERS),
    ]
