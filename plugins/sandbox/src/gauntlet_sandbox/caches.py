"""The tool caches of a repository's runs. Agents' code could poison the user's own."""

import os
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from gauntlet import digest

# Each variable moves a tool's cache to the folder of this name.
_FOLDERS = {
    "PIP_CACHE_DIR": "pip",
    "UV_CACHE_DIR": "uv",
    "POETRY_CACHE_DIR": "poetry",
    "PDM_CACHE_DIR": "pdm",
    "WORKON_HOME": "pipenv",
    "HATCH_DATA_DIR": "hatch",
    "npm_config_cache": "npm",
    "PNPM_HOME": "pnpm",
    "COREPACK_HOME": "corepack",
    "YARN_CACHE_FOLDER": "yarn",
    "YARN_GLOBAL_FOLDER": "yarn-berry",
    "BUN_INSTALL_CACHE_DIR": "bun",
    "DENO_DIR": "deno",
    "GOPATH": "go",
    "GOMODCACHE": "go/pkg/mod",
    "GOCACHE": "go-build",
    "CARGO_HOME": "cargo",
    "GRADLE_USER_HOME": "gradle",
    "MAVEN_USER_HOME": "maven",
    "NUGET_PACKAGES": "nuget",
    "CCACHE_DIR": "ccache",
}
# These tools keep the user's settings beside their cache, by default in ~/.cargo and ~/.gradle.
_SETTINGS = {
    "CARGO_HOME": ("config.toml", "config", "credentials.toml", "credentials"),
    "GRADLE_USER_HOME": ("gradle.properties", "init.gradle", "init.gradle.kts", "init.d"),
}
# What the user has downloaded to these folders of their cache is used where it is, read-only.
_DOWNLOADS = {
    "PLAYWRIGHT_BROWSERS_PATH": "ms-playwright",
    "CYPRESS_CACHE_FOLDER": "Cypress",
    "PRE_COMMIT_HOME": "pre-commit",
    "HF_HUB_CACHE": "huggingface/hub",
}


class Caches:
    """Repositories share no cache, unless they give the same `name`."""

    def __init__(self, checkout: Path, name: str | None) -> None:
        self._users = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
        self._name = name or f"{checkout.name}-{digest(str(checkout))[-12:]}"

    @cached_property
    def folder(self) -> Path:
        folder = self._users.resolve() / "gauntlet" / self._name
        folder.mkdir(parents=True, exist_ok=True)
        for variable, names in _SETTINGS.items():
            tool = _FOLDERS[variable]
            _link(Path(os.environ.get(variable) or Path.home() / f".{tool}"), folder / tool, names)
        return folder

    def variables(self, tree: Path) -> dict[str, str]:
        """For every command in a tree, as each must find what set-up has installed."""
        variables = {name: str(self.folder / folder) for name, folder in _FOLDERS.items()}
        maven = f"-Dmaven.repo.local={self.folder / 'maven' / 'repository'}"
        variables["MAVEN_OPTS"] = f"{os.environ.get('MAVEN_OPTS', '')} {maven}".strip()
        # Set only for pnpm, as npm warns of it. Without it, pnpm would put its store in the tree.
        if any(tree.glob("pnpm-*.yaml")) or any(tree.glob("*/pnpm-*.yaml")):
            names = ("npm_config_store_dir", "pnpm_config_store_dir")
            variables |= dict.fromkeys(names, str(self.folder / "pnpm" / "store"))
        return variables

    def confined_variables(self, tree: Path) -> dict[str, str]:
        downloads = {
            name: str(self._users / folder)
            for name, folder in _DOWNLOADS.items()
            if name not in os.environ and (self._users / folder).is_dir()
        }
        # The cache and the tree are separate mounts, between which there can be no hard link.
        others = {"XDG_CACHE_HOME": str(self.folder / "other"), "UV_LINK_MODE": "copy"}
        return self.variables(tree) | downloads | others


def _link(source: Path, target: Path, names: tuple[str, ...]) -> None:
    # Agents' code writes here, and may have left a link to anywhere.
    if target.is_symlink() or source == target:
        return
    for name in names:
        with suppress(OSError):
            if (source / name).exists():
                target.mkdir(exist_ok=True)
                (target / name).symlink_to(source / name)
