"""The tool caches of a repository's runs. Agents' code could poison the user's own."""

import os
import re
from collections.abc import Iterable
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from gauntlet import Config, digest
from gauntlet_sandbox.registries import settings_text, tool_home

# Each variable moves a tool's cache to the folder of this name.
_FOLDERS = {
    "PIP_CACHE_DIR": "pip",
    "UV_CACHE_DIR": "uv",
    "UV_TOOL_DIR": "uv-tools",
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
_LOCAL_REPOSITORY = re.compile(r"(?s)<!--.*?-->|<localRepository>\s*(.+?)\s*</localRepository>")
_TARGET_VARIABLES = ("CARGO_TARGET_DIR", "CARGO_BUILD_TARGET_DIR")
_TARGET_SETTING = re.compile(r"(?m)^\s*(build\.)?target-dir\b")


class Caches:
    """Repositories share no cache, unless they give the same `name`."""

    def __init__(self, config: Config, name: str | None) -> None:
        self._users = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
        self._name = name or f"{config.root.name}-{digest(str(config.root))[-12:]}"
        self._setup = config.core.worktree.setup or ""

    @cached_property
    def folder(self) -> Path:
        folder = self._users.resolve() / "gauntlet" / self._name
        folder.mkdir(parents=True, exist_ok=True)
        for variable, names in _SETTINGS.items():
            tool = _FOLDERS[variable]
            _link(tool_home(variable, f".{tool}"), folder / tool, names)
        return folder

    def variables(self, tree: Path) -> dict[str, str]:
        """For every command in a tree, as each must find what set-up has installed."""
        variables = dict(self._variables_of_any_tree)
        # Set only for pnpm, as npm warns of it. Without it, pnpm would put its store in the tree.
        if self._uses_pnpm(tree):
            names = ("npm_config_store_dir", "pnpm_config_store_dir")
            variables |= dict.fromkeys(names, str(self.folder / "pnpm" / "store"))
        if _has_shared_cargo_target():
            variables["CARGO_TARGET_DIR"] = str(tree / "target")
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

    @cached_property
    def _variables_of_any_tree(self) -> dict[str, str]:
        maven = [os.environ.get("MAVEN_OPTS", "")]
        maven.append(f"-Dmaven.repo.local={self.folder / 'maven' / 'repository'}")
        # Only that one has what the user has installed with `mvn install`.
        if (users := _users_maven_repository()).is_dir() and " " not in str(users):
            maven.append(f"-Dmaven.repo.local.tail={users}")
        return {
            **{name: str(self.folder / folder) for name, folder in _FOLDERS.items()},
            "MAVEN_OPTS": " ".join(maven).strip(),
            "UV_PYTHON_INSTALL_DIR": str(self._pythons_for_uv()),
        }

    def _pythons_for_uv(self) -> Path:
        """Return a folder in which uv finds the user's Pythons, and may install others."""
        data = tool_home("XDG_DATA_HOME", ".local/share")
        users = Path(os.environ.get("UV_PYTHON_INSTALL_DIR") or data / "uv" / "python")
        pythons = sorted(
            each.parent for each in users.glob("*/bin") if not each.parent.is_symlink()
        )
        # Its name changes with them, so that it has no link to one that was uninstalled.
        folder = self.folder / f"uv-python-{digest(repr(pythons))[-8:]}"
        for python in pythons:
            # uv skips an installation that is itself a link.
            _link(python, folder / python.name, (part.name for part in python.iterdir()))
        return folder

    def _uses_pnpm(self, tree: Path) -> bool:
        patterns = ("pnpm-*.yaml", "*/pnpm-lock.yaml")
        return "pnpm" in self._setup or any(any(tree.glob(pattern)) for pattern in patterns)


def _users_maven_repository() -> Path:
    home = Path.home()
    named = filter(None, _LOCAL_REPOSITORY.findall(settings_text(home / ".m2" / "settings.xml")))
    return home / re.sub(r"\$\{(user\.home|env\.HOME)}/", "", next(named, ".m2/repository"))


def _has_shared_cargo_target() -> bool:
    """Whether the user has Cargo build all projects in one folder, which is then a cache too."""
    settings = settings_text(tool_home("CARGO_HOME", ".cargo") / "config.toml")
    return any(map(os.environ.get, _TARGET_VARIABLES)) or bool(_TARGET_SETTING.search(settings))


def _link(source: Path, target: Path, names: Iterable[str]) -> None:
    # Agents' code writes here, and may have left a link to anywhere.
    if target.is_symlink() or target.parent.is_symlink() or source == target:
        return
    for name in names:
        with suppress(OSError):
            if (source / name).exists():
                target.mkdir(parents=True, exist_ok=True)
                (target / name).symlink_to(source / name)
