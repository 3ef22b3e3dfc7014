"""The instruction files that Claude Code would load, but skips when it loads no settings."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path

from gauntlet.adapters import InstructionFiles
from gauntlet_claude_code.settings import config_folder


def prompt(checkout: Path, env: Mapping[str, str], excludes: Sequence[str]) -> str:
    """`excludes` are the globs of the setting `claudeMdExcludes`."""
    home = config_folder(env)
    return InstructionFiles(
        names=("CLAUDE.md", ".claude/CLAUDE.md", "AGENTS.md", "CLAUDE.local.md"),
        rules=".claude/rules",
        user_files=(home / "CLAUDE.md",),
        user_rules=home / "rules",
        excludes=excludes,
        allow_outside=_approves_outside_imports(checkout.resolve(), env),
    ).prompt(checkout)


def _approves_outside_imports(checkout: Path, env: Mapping[str, str]) -> bool:
    """The CLI asks the user once per project, and stores the answer."""
    state = Path(env.get("CLAUDE_CONFIG_DIR") or Path.home(), ".claude.json")
    try:
        project = json.loads(state.read_bytes())["projects"][str(checkout)]
        return project["hasClaudeMdExternalIncludesApproved"] is True
    except (OSError, ValueError, LookupError, TypeError):
        return False
