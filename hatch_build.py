"""Builds the full wheel from the plugins' own folders, so that no file has to list them."""

import tempfile
import tomllib
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface
from hatchling.metadata.plugin.interface import MetadataHookInterface

ROOT = Path(__file__).parent
PLUGINS = sorted(path.parent for path in ROOT.glob("[a-z]*/*/pyproject.toml"))


class EntryPoints(MetadataHookInterface):
    """Gives the wheel the entry points of all plugins."""

    def update(self, metadata: dict[str, Any]) -> None:
        points = {}
        for plugin in PLUGINS:
            project = tomllib.loads((plugin / "pyproject.toml").read_text("utf-8"))["project"]
            points |= project["entry-points"]["gauntlet"]
        metadata["entry-points"] = {"gauntlet": points}


class Packages(BuildHookInterface):
    """Puts the plugins' packages in `gauntlet_bundled`, a folder that no other wheel writes to.

    `gauntlet_bundled.pth` adds it to `sys.path` after site-packages. So a plugin that is also
    installed on its own is used first, and uninstalling it deletes no file of this wheel.
    """

    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if version == "editable":
            self._temporary = tempfile.TemporaryDirectory()
            paths = Path(self._temporary.name, "gauntlet_bundled.pth")
            paths.write_text("".join(f"{plugin / 'src'}\n" for plugin in PLUGINS), "utf-8")
            build_data["force_include_editable"][str(paths)] = paths.name
            return
        for plugin in PLUGINS:
            for package in plugin.glob("src/*/__init__.py"):
                target = f"gauntlet_bundled/{package.parent.name}"
                build_data["force_include"][str(package.parent)] = target
