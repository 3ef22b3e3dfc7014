"""What an agent may touch in a working tree."""

from pathlib import Path

from gauntlet._contracts.tool_calls import Scope
from gauntlet._project.config import Config
from gauntlet._workspace.paths import CONFIG_FILE


def scope_of(tree: Path, config: Config) -> Scope:
    """All of `tree`, but for Gauntlet's own files in it."""
    assets = tree / config.core.asset_root
    own = [tree / Path(CONFIG_FILE).parent, tree / config.core.run_root, assets]
    # With `asset_root: .` the prompts and pipelines are the project's own source.
    folders = (folder for folder in dict.fromkeys(own) if folder != tree)
    return Scope(root=tree, protected=(*folders, assets / "policy.yaml"))
