"""Which changed files reviewers need not read, and why.

A change must not be able to hide its own code. So a file counts as generated or vendored only if
the base says so, and a NUL byte does not make source code binary.
"""

import re
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from pathlib import PurePosixPath

from gauntlet import Changes, Git
from gauntlet_review_cycle.rules import Rules, as_pathspecs

_PATHS_PER_COMMAND = 1000
_BINARY, _LOCKED = "binary", "lock file"
_LOCK_FILE = re.compile(
    r"(?:package-lock|npm-shrinkwrap|packages\.lock)\.json|pnpm-lock\.yaml|bun\.lockb?"
    r"|(?:yarn|deno|uv|poetry|pdm|pixi|Pipfile|Cargo|Gemfile|composer|Podfile|pubspec|mix|flake)"
    r"\.lock|pylock(?:\.\w+)?\.toml|conda-lock\.yml|go(?:\.work)?\.sum|Package\.resolved"
    r"|gradle\.lockfile|\.terraform\.lock\.hcl"
)
_GENERATED_NAME = re.compile(
    r".*(?:\.min\.(?:js|css)|\.(?:[cm]?js|css)\.map|\.pb\.(?:go|cc|h)|_pb2(?:_grpc)?\.pyi?)"
)
_VENDOR_FOLDERS = frozenset(("vendor", "_vendor", "vendored", "third_party", "node_modules"))
# For `git grep`: a comment that says that a tool wrote the file.
_GENERATED_MARKER = (
    r"^[[:space:]]*(#|//|/?\*|--|<!--|;).*(@generated|generated.*do not (edit|modify))"
)
_MARKER_LINES = 10
_SOURCE_NAME = re.compile(
    r".*\.(?:py|[cm]?[jt]sx?|vue|svelte|go|rs|rb|php|pl|lua|java|kts?|scala|swift|cs|[ch](?:pp)?|cc"
    r"|(?:ba|z)?sh|ps1|bat|cmd|sql|html?|css|xml|json|ya?ml|toml|ini|cfg|tf|gradle|mk|md)"
    r"|(?:GNU)?(?:Make|Docker|Rake|Gem|Just)file",
    re.IGNORECASE,
)
_NOT_TEXT = re.compile(r"[\x01-\x08\x0e-\x1a\x1c-\x1f\udc80-\udcff]")
_SAMPLE_CHARS = 64_000
_ATTRIBUTES = {"linguist-generated": "generated", "linguist-vendored": "vendored"}


def batches(paths: Sequence[str]) -> Iterator[Sequence[str]]:
    """Yield as many paths at a time as fit on a command line."""
    for start in range(0, len(paths), _PATHS_PER_COMMAND):
        yield paths[start : start + _PATHS_PER_COMMAND]


def literal(paths: Sequence[str]) -> list[str]:
    return [f":(literal){path}" for path in paths]


def left_out(rules: Rules, changes: Changes, paths: Sequence[str]) -> dict[str, str]:
    """Return the reason for each of the changed `paths` that is left out of the review."""
    git, span = rules.git, (changes.base, changes.head)
    excluded = set[str]()
    if globs := as_pathspecs(rules.section.exclude):
        excluded.update(
            git("diff-tree", "-r", "-z", "--name-only", *span, "--", *globs).split("\0")
        )
    counts = git("diff-tree", "-r", "-z", "--numstat", *span).split("\0")
    maybe_binary = {line.removeprefix("-\t-\t") for line in counts if line.startswith("-\t")}
    on_base = set(git("ls-tree", "-r", "-t", "-z", "--name-only", rules.base).split("\0"))
    attributes = _attributes(git, rules.base, paths)
    marked = _marked_as_generated(git, rules.base, [path for path in paths if path in on_base])
    marked = _marked_as_generated(git, changes.head, sorted(marked))

    def reason(path: str) -> str | None:
        file, given = PurePosixPath(path), attributes[path]
        if path in excluded:
            return "excluded by review.exclude"
        for attribute, kind in _ATTRIBUTES.items():
            if given[attribute] in ("set", "true"):
                return f"{kind}, says .gitattributes"
        if given["diff"] == "unset":
            return "not diffed, says .gitattributes"
        if path in maybe_binary and _is_binary(git, changes, path):
            return _BINARY
        if not {"unset", "false"}.isdisjoint(given.values()):
            return None
        if _LOCK_FILE.fullmatch(file.name):
            return _LOCKED
        if any(each.name in _VENDOR_FOLDERS and str(each) in on_base for each in file.parents):
            return "vendored"
        if path in marked or (path in on_base and _GENERATED_NAME.fullmatch(file.name)):
            return "generated"
        return None

    return {path: why for path in paths if (why := reason(path))}


def new_and_unread(git: Git, changes: Changes, reasons: Mapping[str, str]) -> list[str]:
    """Return the added files that are left out by a rule for their place. They may be any code."""
    by_place = {path for path, reason in reasons.items() if reason not in (_BINARY, _LOCKED)}
    if not by_place:
        return []
    options = ("-r", "-z", "--name-only", "--diff-filter=A", changes.base, changes.head)
    return sorted(by_place.intersection(git("diff-tree", *options).split("\0")))


def _attributes(git: Git, base: str, paths: Sequence[str]) -> dict[str, dict[str, str]]:
    """Return each path's attributes, according to the `.gitattributes` files of `base`."""
    found: dict[str, dict[str, str]] = {path: {} for path in paths}
    with tempfile.TemporaryDirectory() as folder:
        env = {"GIT_INDEX_FILE": f"{folder}/index"}
        git("read-tree", base, env=env)
        for batch in batches(paths):
            listing = git(
                "check-attr", "--cached", "-z", "diff", *_ATTRIBUTES, "--", *batch, env=env
            )
            for path, attribute, value in re.findall(r"([^\0]*)\0([^\0]*)\0([^\0]*)\0", listing):
                found[path][attribute] = value
    return found


def _marked_as_generated(git: Git, commit: str, paths: Sequence[str]) -> set[str]:
    search = ("grep", "--no-color", "--no-column", "-IinzE", "-e", _GENERATED_MARKER, commit, "--")
    return {
        path
        for batch in batches(paths)
        for path, line in re.findall(
            rf"{re.escape(commit)}:([^\0]*)\0(\d+)\0.*", git.query(*search, *literal(batch)) or ""
        )
        if int(line) <= _MARKER_LINES
    }


def _is_binary(git: Git, changes: Changes, path: str) -> bool:
    """Whether every version of the file has a NUL byte, and is plainly not text."""
    if _SOURCE_NAME.fullmatch(PurePosixPath(path).name):
        return False
    for commit in (changes.base, changes.head):
        if content := git.query("cat-file", "blob", f"{commit}:{path}"):
            sample = content[:_SAMPLE_CHARS]
            rest = sample.replace("\0", "")
            is_mostly_text = len(_NOT_TEXT.findall(rest)) < len(rest) / 20
            if rest == sample or is_mostly_text or sample.startswith("#!"):
                return False
    return True
