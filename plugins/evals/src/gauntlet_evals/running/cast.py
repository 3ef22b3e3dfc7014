"""The agent profiles of a trial: the project's own, with a preset's changes."""

from copy import deepcopy
from pathlib import Path
from typing import Any

import attrs

from gauntlet import Adapter, Equipment, Project, YamlNode, structure, unstructure
from gauntlet_evals.case import Preset


@attrs.frozen
class Cast:
    """`written` has every profile as a config would."""

    project: Project
    written: dict[str, dict[str, Any]]

    @classmethod
    def of(cls, project: Project) -> "Cast":
        return cls(project, project.config.core.agents)

    def with_preset(self, preset: Preset, role: str, node: YamlNode) -> "Cast":
        """The tools of a preset's servers are what it measures, so no model is asked about them."""
        with node["agent"].blaming():
            own = self.project.config.profile(preset.agent)
        if not own.uses_tools:
            raise node["agent"].error(
                f"the {own.adapter} adapter cannot edit files; choose another"
            )
        keys = self.written[preset.agent] | ({"model": preset.model} if preset.model else {})
        if isinstance(own, Equipment):
            with node["skills"].blaming():
                preset.skill_folders(self.project.root)
            servers = {
                name: attrs.evolve(server, allow=["*"] if server.allow is None else server.allow)
                for name, server in preset.mcp_servers.items()
            }
            skills = {Path(folder).name: folder for folder in (*own.skills, *preset.skills)}
            keys["skills"] = list(skills.values())
            keys["mcp_servers"] = unstructure(own.mcp_servers | servers)
        elif preset.skills or preset.mcp_servers:
            key = "skills" if preset.skills else "mcp_servers"
            raise node[key].error(f"the {own.adapter} adapter takes none; choose an agent CLI")
        return Cast(self.project, self.written | {role: keys})

    def profile(self, name: str) -> Adapter:
        keys = self.written[name]
        adapter = self.project.plugins.adapters()[keys["adapter"]]
        return structure({k: v for k, v in keys.items() if k not in adapter.ignored_keys}, adapter)

    @property
    def portable(self) -> dict[str, dict[str, Any]]:
        """An installed program cannot travel with the kit, so it is named by its whole path."""
        portable = deepcopy(self.written)
        for keys in portable.values():
            if "/" in str(keys.get("executable")):
                keys["executable"] = self._whole_path(keys["executable"])
            for server in (keys.get("mcp_servers") or {}).values():
                command = server.get("command") or ""
                if "/" in command and (self.project.root / command).is_symlink():
                    server["command"] = self._whole_path(command)
        return portable

    def _whole_path(self, name: str) -> str:
        return name if name.startswith("~") else str(self.project.root / name)
