"""The git commands that a run needs."""

import os
import re
import subprocess
import time
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path

from gauntlet._contracts.errors import GauntletError
from gauntlet._contracts.identity import ENGINE, Identity
from gauntlet._contracts.results import Revision
from gauntlet._contracts.text import one_line, printable
from gauntlet._workspace.git_wait import SIGNING_REMEDY, GitTimeouts
from gauntlet._workspace.paths import (
    EXCLUDE_FILE,
    OWNER_FILE,
    SETTINGS_FILE,
    common_git_folder,
    own_git_folder,
)

# No automatic maintenance: a step would wait for it, and a stop could kill it.
_SETTINGS = ("-c", "core.quotePath=false", "-c", "maintenance.auto=false")
# Some of git's messages are parsed.
_IN_ENGLISH = {"LANGUAGE": "C", "LC_ALL": "C"}
_SLOW_STATUS_S = 0.02
_MOST_NAMED_PATHS = 100
# The first is for gpg. A failure of SSH signing shows only as the second.
_SIGNING_FAILED = re.compile("failed to sign the data|failed to write commit object")


class GitError(GauntletError):
    """Raised when a git command fails. `output` is all that it printed."""

    def __init__(self, command: str, output: str) -> None:
        super().__init__(f"git {command} failed: {one_line(output)}")
        self.output = output


class Git:
    """Runs git in the working tree at `path`. The variables `env` are added for each command."""

    def __init__(self, path: Path, env: Mapping[str, str] | None = None) -> None:
        self.path = path
        self.timeouts = GitTimeouts()
        self._env = env or {}
        self._trees: dict[str, str] = {}
        self._status_s = 0.0

    def __call__(self, *args: str, env: Mapping[str, str] | None = None) -> str:
        """Run git with `args` and further variables `env`, and return its output.

        Raises `GitError` if it fails, and `GauntletError` if it waits too long.
        """
        status, output, errors = self._execute(args, env)
        if status != 0:
            silent = f"it exited {status} and said nothing, as when one of its hooks fails"
            raise GitError(_command(args), f"{errors}\n{output}".strip() or silent)
        return output

    def at(self, path: Path) -> "Git":
        """Return a `Git` for another working tree, with the same variables and time limits."""
        other = Git(path, self._env)
        other.timeouts = self.timeouts
        return other

    def query(self, *args: str) -> str | None:
        """Run git with `args` and return its output, or None if it fails."""
        status, output, _ = self._execute(args, None)
        return output if status == 0 else None

    def resolve(self, name: str) -> str | None:
        """Return the commit that `name` points to, or None if there is none."""
        return self.query("rev-parse", "--verify", "-q", "--end-of-options", f"{name}^{{commit}}")

    def head(self) -> str:
        """Return the commit that is checked out."""
        return self("rev-parse", "HEAD")

    def branch(self) -> str | None:
        """Return the name of the branch that is checked out, or None if HEAD is detached."""
        ref = self.query("symbolic-ref", "--quiet", "HEAD")
        return ref and ref.removeprefix("refs/heads/")

    def contains(self, commit: str, ancestor: str) -> bool:
        """Return whether `ancestor` is `commit` or is in its history."""
        return self.query("merge-base", "--is-ancestor", ancestor, commit) is not None

    @property
    def own_folder(self) -> Path:
        """Where git keeps this working tree's index and HEAD."""
        return own_git_folder(self.path)

    @property
    def common_folder(self) -> Path:
        """Where git keeps what all the working trees of the repository share."""
        return common_git_folder(self.path)

    def revision(self) -> Revision:
        """Return what the working tree holds now, with untracked files but not ignored ones."""
        return self.status()[0]

    def status(self) -> tuple[Revision, bool]:
        """Return the revision, and whether `git status` shows nothing at all."""
        options = ("--porcelain=v2", "--branch", "-z", "--untracked-files=normal", "--no-renames")
        # Let git cache its findings in the index, but only where `status` is slow.
        started, saves = time.monotonic(), "1" if self._status_s > _SLOW_STATUS_S else "0"
        status = self("status", *options, env={"GIT_OPTIONAL_LOCKS": saves})
        self._status_s = time.monotonic() - started
        entries = status.rstrip("\0").split("\0")
        commit = entries[0].removeprefix("# branch.oid ")
        if all(entry.startswith("# ") for entry in entries):
            return Revision(commit), True
        tree = self._write_working_tree(list(_unstaged_paths(entries)))
        return Revision(commit, None if tree == self.content(Revision(commit)) else tree), False

    def ignored(self) -> list[str]:
        """Return the ignored files and folders that exist. A folder's name ends with a slash."""
        entries = self(
            "status", "--porcelain", "-z", "--ignored=matching", "--untracked-files=normal"
        )
        return [entry[3:] for entry in entries.split("\0") if entry.startswith("!! ")]

    def content(self, revision: Revision) -> str:
        """Return the git tree of `revision`. The same files give the same tree, in any commit."""
        commit = revision.commit
        if not revision.tree and commit not in self._trees:
            self._trees[commit] = self("rev-parse", f"{commit}^{{tree}}")
        return revision.tree or self._trees[commit]

    @cached_property
    def user(self) -> Identity | None:
        """The identity in git's config, or None if it has no email address."""
        email = self.query("config", "user.email")
        name = self.query("config", "user.name") or email
        return Identity(name=name, email=email) if name and email else None

    @cached_property
    def _signs(self) -> bool:
        return self.query("config", "--bool", "commit.gpgSign") == "true"

    def commit_env(self, author: Identity) -> dict[str, str]:
        """Return the variables for a commit by `author`. The user is the committer, who signs."""
        return author.as_env("AUTHOR") | (self.user or author).as_env("COMMITTER")

    def commit(
        self, message: str, author: Identity, paths: Sequence[str] = (), *, hooks: bool = True
    ) -> str:
        """Commit `paths`, or else all changes, and return the commit. It may be empty.

        With `hooks`, the repository's hooks run. Raises `GitError` if git or a hook refuses.
        """
        stage = ["add", "--sparse", *(["--force", "--", *paths] if paths else ["--all"])]
        options = ["--verify" if hooks else "--no-verify", "--", *paths]
        self(*stage)
        try:
            self._commit(message, author, options)
        except GitError:
            # A hook that fixes files, such as a formatter, refuses the first try.
            if self.query("diff", "--quiet", "--", *paths) is not None:
                raise
            self(*stage)
            self._commit(message, author, options)
        return self.head()

    def mark(self, message: str, author: Identity) -> None:
        """Add an empty commit, whatever is staged."""
        self._commit(message, author, ["--only", "--no-verify"])

    def snapshot(self, ref: str) -> None:
        """Save HEAD, the index and the files under `ref`, for `git stash apply --index`."""
        head = self.head()
        # An index with conflicts has no tree; its files are saved all the same.
        index = self.commit_tree(self.query("write-tree") or f"{head}^{{tree}}", head)
        self("update-ref", ref, self.commit_tree(self._write_working_tree(), head, index))

    def commit_tree(
        self, tree: str, *parents: str, message: str = "Snapshot", author: Identity | None = None
    ) -> str:
        """Make a commit that is on no branch and that no hook sees, and return it.

        With an `author`, it is signed if the user's commits are. Otherwise it is Gauntlet's.
        """
        links = [word for parent in parents for word in ("-p", parent)]
        signing = "--gpg-sign" if author and self._signs else "--no-gpg-sign"
        own = ENGINE.as_env("AUTHOR") | ENGINE.as_env("COMMITTER")
        env = self.commit_env(author) if author else own
        return self("commit-tree", signing, "-m", message, *links, tree, env=env)

    def restore(self, revision: Revision) -> None:
        """Make the working tree hold exactly `revision`. Other changes are lost."""
        # Untracked files are staged so that the reset removes them, and leaves ignored ones.
        self._add_what_git_can(None)
        self("reset", "--quiet", "--hard", revision.commit)
        if revision.tree:
            self("read-tree", "--reset", "-u", revision.tree)
            self("reset", "--quiet")

    def _commit(self, message: str, author: Identity, options: Sequence[str]) -> None:
        import tempfile

        with tempfile.NamedTemporaryFile("w", encoding="utf-8") as file:
            file.write(printable(message))
            file.flush()
            plain = ("--quiet", "--allow-empty", "--cleanup=whitespace", "--file", file.name)
            self("commit", *plain, *options, env=self.commit_env(author))

    def _write_working_tree(self, changed: Sequence[str] | None = None) -> str:
        """If `changed` names all that differs from the index, git need not look at the rest."""
        # `status` runs git too, and these would be slower to import than git is to answer.
        import shutil
        import tempfile

        with tempfile.TemporaryDirectory() as folder:
            env = {"GIT_INDEX_FILE": shutil.copy2(self.own_folder / "index", f"{folder}/index")}
            if changed is None or len(changed) > _MOST_NAMED_PATHS:
                self._add_what_git_can(env)
            elif changed:
                paths = [f":(literal){path}" for path in changed]
                status, _, _ = self._execute(("add", "--sparse", "--all", "--", *paths), env)
                if status != 0:
                    self._add_what_git_can(env)
            return self("write-tree", env=env)

    def _add_what_git_can(self, env: Mapping[str, str] | None) -> None:
        """Stage all that git can. It skips, for example, a nested repository with no commit."""
        status, _, errors = self._execute(("add", "--sparse", "--all", "--ignore-errors"), env)
        if status not in (0, 1):
            raise GitError("add", errors)

    def _execute(self, args: Sequence[str], env: Mapping[str, str] | None) -> tuple[int, str, str]:
        if not self.path.is_dir():
            raise GauntletError(f"{self.path} has vanished; resume the run to rebuild it")
        # Without a ceiling, a worktree that lost its `.git` would be taken for the user's checkout.
        ceiling = {"GIT_CEILING_DIRECTORIES": os.fspath(self.path.parent)}
        own_folder, own = self.own_folder, list[str]()
        if (own_folder / OWNER_FILE).exists():
            # It is kept in the index, and so is only for the trees that Gauntlet made.
            own += ["-c", "core.untrackedCache=true"]
        if (own_folder / EXCLUDE_FILE).exists():
            own += ["-c", f"core.excludesFile={own_folder / EXCLUDE_FILE}"]
        if (own_folder / SETTINGS_FILE).exists():
            own += ["-c", f"include.path={own_folder / SETTINGS_FILE}"]
        try:
            process = subprocess.Popen(
                ["git", *_SETTINGS, *own, *args],
                cwd=self.path,
                env={**os.environ, **_IN_ENGLISH, **ceiling, **self._env, **(env or {})},
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
            )
        except FileNotFoundError:
            raise GauntletError("git is not on PATH; install it") from None
        with process:
            streams = self.timeouts.wait(process, _command(args))
        output, errors = (os.fsdecode(stream).removesuffix("\n") for stream in streams)
        if process.returncode != 0 and _SIGNING_FAILED.search(errors) and self._signs:
            raise GauntletError(
                f"signing a commit failed ({one_line(errors, 200)}); {SIGNING_REMEDY}"
            )
        return process.returncode, output, errors


def _unstaged_paths(status: Sequence[str]) -> Iterator[str]:
    """Return the paths in `git status --porcelain=v2` that differ from the index."""
    for entry in status:
        if entry.startswith("? "):
            yield entry[2:]
        elif entry.startswith("u "):
            yield entry.split(" ", 10)[-1]
        elif entry.startswith("1 ") and entry[3] != ".":
            yield entry.split(" ", 8)[-1]


def _command(args: Sequence[str]) -> str:
    """The name of the git command, which follows any settings."""
    return _command(args[2:]) if args[0] == "-c" else args[0]
