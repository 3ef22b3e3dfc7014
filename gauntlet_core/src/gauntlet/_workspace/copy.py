"""A throwaway copy of the worktree, in which anything may be tried."""

import shutil
import stat
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

import attrs

from gauntlet._errors import GauntletError
from gauntlet._workspace.git import Git

_HARMLESS_VARIABLES = (
    *("PATH", "LANG", "LC_", "TERM", "TZ", "TMPDIR", "USER", "LOGNAME", "SHELL", "PWD"),
    *("HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY", "SSL_CERT_", "NODE_EXTRA_CA_CERTS"),
    *(
        "VIRTUAL_ENV",
        "PYTHONPATH",
        "PYENV_",
        "NVM_DIR",
        "JAVA_HOME",
        "GOROOT",
        "GOPATH",
        "RUSTUP_",
        "CARGO_HOME",
    ),
    *("GAUNTLET_JUDGE_", "GAUNTLET_RUN_ID", "GAUNTLET_STEP_ID", "GAUNTLET_PROCESS_TAGS"),
)
_DEPENDENCY_FOLDERS = ("node_modules", ".venv", "venv", "vendor", "target", ".gradle", ".tox")
_TOOLCHAINS_AT_HOME = {"RUSTUP_HOME": ".rustup", "PYENV_ROOT": ".pyenv"}


@attrs.frozen
class Copy:
    """`tree` is a repository of its own. `home` is an empty folder beside it.

    `left_out` are the git-ignored paths that it lacks.
    """

    tree: Path
    home: Path
    left_out: list[str]
    _original: Path

    def isolated(self, env: Mapping[str, str]) -> dict[str, str]:
        """Of `env`, only what tools need in order to run, with the copy's own HOME."""
        toolchains = {name: Path.home() / folder for name, folder in _TOOLCHAINS_AT_HOME.items()}
        return {
            **{name: str(folder) for name, folder in toolchains.items() if folder.is_dir()},
            **{k: v for k, v in env.items() if k.upper().startswith(_HARMLESS_VARIABLES)},
            **self._place(env),
            "HOME": str(self.home),
        }

    def _place(self, env: Mapping[str, str]) -> dict[str, str]:
        """The variables of `env` that point into the worktree, pointing into the copy instead."""
        named = {
            name: env[name] for name in ("PWD", "GAUNTLET_REPO_ROOT", "PYTHONPATH") if name in env
        }
        return {k: v.replace(str(self._original), str(self.tree)) for k, v in named.items()}


def copies_of(worktree: Path) -> Path:
    return worktree.with_name(f"{worktree.name}.copies")


@contextmanager
def throwaway_copy(worktree: Git, name: str, set_up: Collection[str]) -> Iterator[Copy]:
    """Of ignored files it has only dependencies, and the paths that the worktree's `set_up` made.

    Any other could make a test pass that fails for whoever checks the commit out.
    """
    folder = copies_of(worktree.path) / name
    strays = [
        path
        for path in worktree.ignored()
        if path not in set_up and Path(path).name not in _DEPENDENCY_FOLDERS
    ]
    unwanted = {worktree.path / path for path in (".git", *strays)}
    copy = Copy(folder / "tree", folder / "home", strays, worktree.path)
    shutil.rmtree(folder, ignore_errors=True)
    copy.home.mkdir(parents=True)

    def left_out(parent: str, names: list[str]) -> list[str]:
        paths = (Path(parent, name) for name in names)
        return [path.name for path in paths if path in unwanted or _cannot_be_copied(path)]

    try:
        worktree(
            "clone", "--quiet", "--shared", "--no-checkout", "--template=", ".", str(copy.tree)
        )
        try:
            shutil.copytree(
                worktree.path, copy.tree, symlinks=True, ignore=left_out, dirs_exist_ok=True
            )
        except shutil.Error as error:
            _, _, cause = error.args[0][0]
            raise GauntletError(f"the worktree could not be copied: {cause}") from None
        git = Git(copy.tree)
        git("config", "--remove-section", f"remote.{git('remote')}")
        git("reset", "--quiet")
        yield copy
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def _cannot_be_copied(path: Path) -> bool:
    """A submodule's `.git` is a link to records that the copy does not have."""
    mode = path.lstat().st_mode
    return stat.S_ISSOCK(mode) or stat.S_ISFIFO(mode) or (path.name == ".git" and path.is_file())
