"""A change cannot loosen its own review: the prompts and the pipeline are those of the base."""

import json
import re
from pathlib import PurePosixPath

from gauntlet import GauntletError, Git, Project, YamlNode, digest, write_text
from gauntlet.commands import echo
from gauntlet_review.target import Target

_CONFIG = ".gauntlet/config.yaml"
_ATTRIBUTES_FILE = re.compile(r"[\t/]\.gitattributes$")


def with_rules_of_base(project: Project, target: Target) -> Project:
    """Return `project` with the base's version of each asset that the change adds or edits."""
    git, built_in = Git(project.root), project.assets.built_in()
    listing = git("diff-tree", "-r", "-z", "--name-only", target.base, target.head)
    changed = set(listing.split("\0"))
    stand_ins, root = {}, PurePosixPath(project.config.core.asset_root)
    for name in {*built_in, *project.assets.names("prompts/lenses")}:
        if str(root / name) not in changed:
            continue
        text = git.query("cat-file", "blob", f"{target.base}:{root / name}")
        if text is not None:
            stand_ins[name] = project.slug_folder(target.slug) / "base-assets" / name
            write_text(stand_ins[name], text + "\n")
        elif name in built_in:
            stand_ins[name] = built_in[name]
    if stand_ins:
        names = ", ".join(sorted(stand_ins))
        echo(f"The change edits {names}. This review uses what the base has.", err=True)
    if _CONFIG in changed:
        echo(f"The change edits {_CONFIG}. Its `review` rules count once it is merged.", err=True)
    return project.with_assets(stand_ins)


def rules_digest(project: Project, target: Target) -> str:
    """Return a hash of who reviews, of what the project tells them, and of what it leaves out."""
    assets, config = project.assets, project.config
    own = [
        assets.read(name)
        for name, path in sorted(assets.built_in().items())
        if assets.path(name).read_bytes() != path.read_bytes()
    ]
    reviewer = config.core.agents.get("reviewer")
    files = Git(project.root)("ls-tree", "-r", "-z", target.base).split("\0")
    attributes = list(filter(_ATTRIBUTES_FILE.search, files))
    return digest(json.dumps([own, reviewer, _section(project, target), attributes], default=str))


def _section(project: Project, target: Target) -> object:
    """Return the `review` section that counts: the base's, if git tracks the config."""
    text = Git(project.root).query("cat-file", "blob", f"{target.base}:{_CONFIG}")
    if text is None:
        return project.config.values.get("review")
    try:
        return YamlNode.parse(text.removeprefix("\ufeff"), _CONFIG)["review"].value
    except GauntletError:
        # The cycle warns of it, and goes on with no rules.
        return None
