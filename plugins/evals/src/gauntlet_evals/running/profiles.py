"""The agent profiles for a trial: the project's profiles, with a preset's changes."""

from copy import deepcopy
from pathlib import Path
from typing import Any

import attrs

from gauntlet import Adapter, Project, YamlNode, structure, unstructure
from gauntlet.adapters import SkillsAndServers
from gauntlet_evals.case import Preset


@attrs.frozen
class Profiles:
    """Agent profiles. `raw` has each one as it would be written in a config file."""

    project: Project
    raw: dict[str, dict[str, Any]]

    @classmethod
    def of(cls, project: Project) -> "Profiles":
        """A result is about the profiles that it names, so no fallback may stand in for them."""
        raw = {
            name: {key: value for key, value in keys.items() if key != "fallback"}
            for name, keys in project.config.core.agents.items()
        }
        return cls(project, raw)

    def with_preset(
        self, preset: Preset, role: str, node: YamlNode, *, edits: bool = True
    ) -> "Profiles":
        """Return a copy in which `role` is the preset's agent, with its model, skills and servers.

        The tools of the preset's MCP servers are allowed by default, as they are what is being
        measured.
        """
        agent = preset.agent or role
        with node["agent"].blaming():
            own = self.project.config.profile(agent)
        if edits and not own.uses_tools:
            raise node["agent"].error(
                f"the {own.adapter} adapter cannot edit files; choose another"
            )
        keys = self.raw[agent] | ({"model": preset.model} if preset.model else {})
        if isinstance(own, SkillsAndServers):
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
            raise node[key].error(f"the {own.adapter} adapter takes none; use an agent CLI")
        return Profiles(self.project, self.raw | {role: keys})

    def profile(self, name: str) -> Adapter:
        keys = self.raw[name]
        adapter = self.project.plugins.adapters()[keys["adapter"]]
        return structure({k: v for k, v in keys.items() if k not in adapter.ignored_keys}, adapter)

    @property
    def portable(self) -> dict[str, dict[str, Any]]:
        """The profiles for a worker.

        Installed programs are not copied, so paths become absolute.
        """
        portable = deepcopy(self.raw)
        for keys in portable.values():
            if "/" in str(keys.get("executable")):
                keys["executable"] = self._absolute_path(keys["executable"])
            if (start := keys.get("command")) and isinstance(start, list) and "/" in start[0]:
                start[0] = self._absolute_path(start[0])
            for server in (keys.get("mcp_servers") or {}).values():
                command = server.get("command") or ""
                if "/" in command and (self.project.root / command).is_symlink():
                    server["command"] = self._absolute_path(command)
        return portable

    def _absolute_path(self, name: str) -> str:
        return name if name.startswith("~") else str(self.project.root / name)
