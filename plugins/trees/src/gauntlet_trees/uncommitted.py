"""Files that a document refers to, and that agents cannot see as they are not committed."""

import os
import re
from pathlib import Path
from urllib.parse import unquote

from gauntlet import Git, Run, one_line, read_text
from gauntlet_trees import dependencies

# In backticks, in quotes or as a link's target, a name may have spaces.
_ENCLOSED = re.compile(r"`([^`\n]{1,200})`|\"([^\"\n]{1,200})\"|\]\(<?([^)>#\n]{1,200})")
_BARE = re.compile(r"[\w./+-]{1,200}")


def uncommitted_references(run: Run, copied: list[str]) -> list[str]:
    """A warning for each supplied document that has some. `copied` is `worktree.copy`."""
    start, git = run.state.start, Git(run.root)
    provided = {path for pattern in copied for path in run.root.glob(pattern)}
    provided |= set(map(run.published, start.supplied))
    warnings = []
    for document in filter(Path.is_file, map(run.published, start.supplied)):
        paths = _paths_named_in(document, git)
        names = [str(p.relative_to(run.root)) for p in paths if not provided & {p, *p.parents}]
        if uncommitted := _differing_from_base(git, start.base_commit, sorted(names)):
            listing = one_line(", ".join(uncommitted), 300)
            warnings.append(
                f"{document.name} refers to {listing}, which agents will "
                f"not see as you do: they work from what is committed on {start.base_branch}. To "
                f"show them, commit that and run `gauntlet sync {run.slug}`"
            )
    return warnings


def _paths_named_in(document: Path, git: Git) -> set[Path]:
    text, root = read_text(document), git.path
    words = {unquote("".join(found)) for found in _ENCLOSED.findall(text)}
    words |= {word.rstrip(".") for word in _BARE.findall(text)}
    words = {word for word in words if re.search(r"\w[./]|[./]\w", word) and word.isprintable()}
    places = (folder / word for word in words for folder in (root, document.parent))
    found = {Path(os.path.normpath(place)) for place in places if os.path.lexists(place)}
    untracked = git("ls-files", "-z", "--others", "--exclude-standard").split("\0")
    folders = found - {root, *document.parents}
    for path in (root / name for name in untracked if name):
        if path.name in words or folders.intersection(path.parents):
            found.add(path)
    return {
        path
        for path in found
        if root in path.parents
        and not {".git", *dependencies.FOLDERS} & set(path.relative_to(root).parts)
        and path not in document.parents
    }


def _differing_from_base(git: Git, base: str, names: list[str]) -> list[str]:
    if not names:
        return []
    literal = [f":(literal){name}" for name in names]
    changed = git.query("diff", "--name-only", "-z", base, "--", *literal) or ""
    return [
        name
        for name in names
        if name in changed.split("\0") or git.query("cat-file", "-e", f"{base}:{name}") is None
    ]
