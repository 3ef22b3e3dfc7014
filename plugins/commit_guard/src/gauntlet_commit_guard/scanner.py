"""Finding the secrets and huge files that one git tree adds to others.

It reads what git would store, so a Git LFS pointer is small and a git-crypt file is encrypted.
"""

import re
import tempfile
from collections.abc import Iterator, Sequence

import attrs

from gauntlet import Git, one_line
from gauntlet_commit_guard import CommitRules, objects
from gauntlet_commit_guard.secrets import Secret, find_secrets

_MB = 1024 * 1024
# The old and the new blob, and the path. A deleted file and a submodule have no such mode.
_CHANGE = re.compile(r":\d+ 1[02]0\d+ \w+ (\w+) \w\0([^\0]+)")


@attrs.frozen
class Violation:
    """`line` is None for a file that is too large."""

    path: str
    line: int | None
    problem: str

    def describe(self) -> str:
        place = one_line(self.path) + (f":{self.line}" if self.line else "")
        return f"{place} {self.problem}"


class Scanner:
    """Each blob is read once, however often it is asked about."""

    def __init__(self, git: Git, rules: CommitRules) -> None:
        self._git = git
        self._rules = rules
        self._limit = rules.max_file_mb * _MB
        self._sizes: dict[str, int] = {}
        self._secrets: dict[str, list[Secret]] = {}

    def violations(self, content: str, parent: str, bases: Sequence[str]) -> list[Violation]:
        """Return what `content` adds to `parent`, less what that or one of the `bases` has."""
        changed, known = self._changed(parent, content), list(dict.fromkeys([parent, *bases]))
        if unmeasured := set(changed.values()) - self._sizes.keys():
            self._sizes |= objects.sizes(self._git.path, unmeasured)
        large = {path: blob for path, blob in changed.items() if self._sizes[blob] > self._limit}
        too_large = self._new_among(large, known) if large else {}
        readable = {path: blob for path, blob in changed.items() if path not in too_large}
        return [
            *(Violation(path, None, self._excess(blob)) for path, blob in too_large.items()),
            *self._new_secrets(readable, known),
        ]

    def _changed(self, parent: str, content: str) -> dict[str, str]:
        """The blob of each file that is new or changed, and is not allowed by the config."""
        # As a plain pathspec, `*.pem` matches in any folder. As a glob, `**/a` matches at the top.
        magics = ("exclude", "exclude,glob")
        allowed = [f":({magic}){glob}" for glob in self._rules.allow for magic in magics]
        listing = self._git(
            "diff-tree", "-r", "-z", "--no-renames", parent, content, "--", *allowed
        )
        return {path: blob for blob, path in _CHANGE.findall(listing)}

    def _new_among(self, large: dict[str, str], known: Sequence[str]) -> dict[str, str]:
        """Leave out a large file that was only moved, or was too large before it was edited."""
        paths, blobs = set(), set()
        for commit in known:
            for entry in filter(None, self._git("ls-tree", "-r", "-l", "-z", commit).split("\0")):
                facts, _, path = entry.partition("\t")
                _, kind, blob, size = facts.split()
                if kind == "blob" and int(size) > self._limit:
                    paths.add(path)
                    blobs.add(blob)
        return {p: blob for p, blob in large.items() if p not in paths and blob not in blobs}

    def _excess(self, blob: str) -> str:
        size = self._sizes[blob] / _MB
        return f"is {size:,.2f} MB, over the limit of {self._rules.max_file_mb:g} MB"

    def _new_secrets(self, files: dict[str, str], known: Sequence[str]) -> Iterator[Violation]:
        unread = {blob: self._sizes[blob] for blob in files.values() if blob not in self._secrets}
        for blob, content in objects.contents(self._git.path, unread):
            self._secrets[blob] = find_secrets(content)
        found = [(path, secret) for path, blob in files.items() for secret in self._secrets[blob]]
        old = self._present({secret.value for _, secret in found}, known) if found else set()
        for path, secret in found:
            if secret.value not in old:
                yield Violation(path, secret.line, f"holds {secret.kind}")

    def _present(self, values: set[bytes], known: Sequence[str]) -> set[bytes]:
        """Return those of the secret `values` that some file of the `known` commits has."""
        # In a file, because any user can read the arguments of a process.
        with tempfile.NamedTemporaryFile() as file:
            file.write(b"\n".join(values))
            file.flush()
            plain = ("--no-color", "--no-line-number", "--no-column", "--no-recurse-submodules")
            search = ("grep", *plain, "--text", "-h", "--only-matching", "--fixed-strings")
            found = self._git.query(*search, "-f", file.name, *known, "--")
        return set((found or "").encode().split())
