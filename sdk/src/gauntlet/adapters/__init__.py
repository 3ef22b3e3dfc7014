"""Base classes and helpers for writing an adapter for an agent CLI."""

from gauntlet.adapters._cli_adapter import CliAdapter, MockModelProfile
from gauntlet.adapters._installed import preferred_agents
from gauntlet.adapters._instructions import InstructionFiles
from gauntlet.adapters._paths import paths_around
from gauntlet.adapters._reset_time import parse_reset_time
from gauntlet.adapters._skills_and_servers import McpServer, SkillsAndServers

__all__ = [
    "CliAdapter",
    "InstructionFiles",
    "McpServer",
    "MockModelProfile",
    "SkillsAndServers",
    "parse_reset_time",
    "paths_around",
    "preferred_agents",
]
