"""Names that an earlier release had in `gauntlet`, and that have since changed or moved."""

from gauntlet._workspace.scratch import ScratchTree
from gauntlet.adapters import CliAdapter, MockModelProfile, SkillsAndServers, parse_reset_time

__all__ = ["CliAdapter", "Copy", "Equipment", "Rehearsal", "parse_reset_time"]

Copy = ScratchTree
Equipment = SkillsAndServers
Rehearsal = MockModelProfile
