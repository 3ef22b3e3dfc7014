"""What Codex's own sandbox lets commands write."""

from collections.abc import Mapping
from pathlib import Path


def write_overrides(
    writable: list[str], read_only: list[str], env: Mapping[str, str]
) -> dict[str, object]:
    """Open the temp folders and the `writable` ones, but keep those of `read_only` closed.

    Codex has no list of closed folders, but it closes the `.git` at the top of each root. So a
    repository inside an open folder is named as a root of its own. Where that cannot help, as
    with a bare repository, the folder around it is not opened.
    """
    temp = {"exclude_slash_tmp": "/tmp", "exclude_tmpdir_env_var": env.get("TMPDIR") or "/tmp"}
    repositories, unsafe = set(), set()
    for closed in map(Path, read_only):
        top = next((it.parent for it in closed.parents if it.name == ".git"), None)
        for root in (*writable, *temp.values()):
            if top and top.is_relative_to(Path(root).resolve()):
                repositories.add(str(top))
            elif closed.is_relative_to(Path(root).resolve()):
                unsafe.add(root)
    roots = [root for root in writable if root not in unsafe] + sorted(repositories)
    overrides = {"writable_roots": roots} | {key: True for key in temp if temp[key] in unsafe}
    return {f"sandbox_workspace_write.{key}": value for key, value in overrides.items()}
