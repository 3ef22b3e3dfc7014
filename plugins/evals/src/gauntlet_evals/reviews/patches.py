"""A review case's patches, and the repository in which its change is the last commit."""

import codecs
import tempfile
from collections.abc import Sequence
from pathlib import Path

import attrs

from gauntlet import Git, GitError, YamlNode, digest, one_line, printable
from gauntlet_evals.reviews.case import Review
from gauntlet_evals.running.source import first_commit

# The code before the change. A trial's `main` is the change, and its run has a branch of its own.
BASE = "main~1"

_MAX_MESSAGE_CHARS = 20_000


@attrs.frozen
class Patch:
    """A patch file's content, and the key that names the file."""

    content: bytes
    node: YamlNode

    @classmethod
    def load(cls, root: Path, name: str, node: YamlNode) -> "Patch":
        if not (root / name).is_file():
            raise node.error(f"there is no file {name}; give a path from the repository root")
        content = (root / name).read_bytes().removeprefix(codecs.BOM_UTF8)
        # Git ends its own header lines with LF, also in a patch of files that have CRLF.
        if content.count(b"\r\n") == content.count(b"\n"):
            content = content.replace(b"\r\n", b"\n")
        return cls(content.removesuffix(b"\n") + b"\n", node)

    @property
    def hash(self) -> str:
        return digest(self.content.decode("latin-1"))[-8:]

    def apply(self, git: Git, excluded: Sequence[str], onto: str) -> str:
        """Apply it to the index, without the `excluded` paths, and return the resulting tree."""
        file, before = git.path / "applied.patch", git("write-tree")
        file.write_bytes(self.content)
        options = [f"--exclude={path}{inside}" for path in excluded for inside in ("", "/*")]
        try:
            git("apply", "--cached", "--whitespace=nowarn", *options, str(file))
        except GitError as error:
            problem = f"does not apply to {onto} ({one_line(error.output, 200)})"
            raise self.node.error(f"{problem}; make it with `git diff --binary`") from None
        if (tree := git("write-tree")) == before:
            raise self.node.error("changes nothing that a trial has; give another patch")
        return tree


def add_change(
    root: Path, review: Review, node: YamlNode, task: str, source: Path, excluded: Sequence[str]
) -> str:
    """Write a bundle with the change committed on top of `source`, and return its file's name.

    `node` is the `review` key. The bug's places and its fix are checked, but are not bundled.
    """
    change = Patch.load(root, review.change, node["change"])
    with tempfile.TemporaryDirectory(dir=source.parent) as folder:
        git = Git(Path(folder))
        git("init", "--quiet", "--template=")
        start = git("bundle", "unbundle", str(source)).split()[0]
        git("read-tree", start)
        if review.base:
            base = Patch.load(root, review.base, node["base"])
            start = first_commit(git, base.apply(git, excluded, "the case's `ref`"))
        tree = change.apply(git, excluded, "the case's `ref`")
        _check_bug(root, review, node["bug"], git, tree)
        message = printable(task)[:_MAX_MESSAGE_CHARS]
        bundle = source.with_name(f"{digest(f'{start} {tree} {message}')[-40:]}.bundle")
        if not bundle.exists():
            git("update-ref", "refs/heads/start", git.commit_tree(tree, start, message=message))
            git("bundle", "create", "--quiet", "start.bundle", "start")
            Path(folder, "start.bundle").replace(bundle)
    return bundle.name


def _check_bug(root: Path, review: Review, node: YamlNode, git: Git, tree: str) -> None:
    if (bug := review.bug) is None:
        return
    for index, place in enumerate(bug.places):
        text = git.query("cat-file", "blob", f"{tree}:{place.path}")
        # One more line is allowed, for something that is missing at the end.
        if text is None or place.lines[0] > text.count("\n") + 2:
            problem = f"the code after the change has no {place.path}:{place.lines[0]}"
            raise node["places"][index].error(f"{problem}; correct it")
    if bug.fix:
        Patch.load(root, bug.fix, node["fix"]).apply(git, (), "the code after the change")
