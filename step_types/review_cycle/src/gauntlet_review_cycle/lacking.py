"""Telling what a failed reproduction lacked on this machine from what the project itself lacks.

A tool's message only names what is missing. The project's files decide whose fault that is.
"""

import re
from functools import cached_property
from pathlib import PurePosixPath

from gauntlet import Finding, Git

MANIFESTS = (
    *("package.json", "pyproject.toml", "setup.py", "setup.cfg", "*requirements*.txt", "Pipfile"),
    *("environment.y*ml", "tox.ini", "go.mod", "go.sum", "go.work", "Cargo.toml", "pom.xml"),
    *("*.gradle", "*.gradle.kts", "Gemfile", "*.lock", "*-lock.*", "Makefile", "rust-toolchain*"),
)

_FAILED_DOWNLOAD = re.compile(
    # npm, npx and pnpm
    r"npm (?:ERR!|error) (?:code (?:E40\d|E5\d\d|ENOTCACHED|ECONN\w+|ETIMEDOUT)|network)"
    r"|npx canceled due to missing packages|ERR_PNPM_(?:META_)?FETCH"
    # pip and uv
    r"|No matching distribution found|Failed to (?:download `|fetch: `)|network was disabled"
    # Go
    r"|module lookup disabled by GOPROXY|toolchain not available"
    # Cargo and Maven
    r"|error: failed to download|download of \S+ failed|you're using offline mode"
    r"|Could not transfer artifact"
)
_FAILED_CONNECTION = re.compile(
    r"(?:connect|getaddrinfo) E[A-Z_]{5,}|dial tcp|Could(?: not|n't) (?:resolve host|connect to)"
    r"|\[Errno -?\d+\] (?:Connection refused|Network is unreachable|Name or service|nodename nor"
    r"|Temporary failure in name)"
)
_MISSING_PROGRAM = re.compile(
    r"^\S*sh: (?:(?:line )?\d+: )?([\w.+-]+): (?:command )?not found$"
    r"|^(?:make|\S*env): \W?([\w+-]+)\W?: No such file or directory$|Failed to spawn: `([^`]+)`",
    re.MULTILINE,
)
_MISSING_MODULE = re.compile(
    r"(?:No module named|Cannot find (?:module|package)|Failed to resolve import) "
    r"['\"]?([^\s'\"]+)"
)
_CODE = ("*.py", "*.[jt]s", "*.[cm][jt]s", "*.[jt]sx", "*.vue", "*.svelte")
_GENERATED = frozenset({"node_modules", "dist", "build"})
_TESTS = re.compile(r"(?:^|[/_.-])(?:tests?|specs?|conftest)[/_.-]")
# Python packages whose name does not contain that of their module.
_PACKAGES = {"PIL": "pillow", "bs4": "beautifulsoup", "cv2": "opencv", "sklearn": "scikit-learn"}


def lacking(output: str, project: "ProjectFiles") -> str | None:
    """Return what the machine lacked for a command that failed with `output`, or None."""
    if _FAILED_DOWNLOAD.search(output):
        return "a download failed"
    if _FAILED_CONNECTION.search(output):
        return "a connection failed"
    if found := _MISSING_PROGRAM.search(output):
        return f"{found[1] or found[2] or found[3]} is not installed"
    for module in dict.fromkeys(_MISSING_MODULE.findall(output)):
        if not project.should_have(module):
            return f"the module {module} is not installed"
    return None


def is_about_missing_module(output: str, project: "ProjectFiles") -> bool:
    """Whether the command missed the very module that the finding says the project lacks."""
    return any(map(project.is_claimed_missing, _MISSING_MODULE.findall(output)))


class ProjectFiles:
    """The project at HEAD of `git`, and at the `base` of the change that has the `finding`."""

    def __init__(self, git: Git, base: str, finding: Finding) -> None:
        self._git = git
        self._base = base
        self._claim = f"{finding.location} {finding.claim}"

    def should_have(self, module: str) -> bool:
        """Whether a missing module is the project's own, or one that it fails to declare."""
        if module.startswith((".", "/")):
            # The scratch tree is named after the worktree, and only the path inside it counts.
            inside = module.rpartition(self._git.path.name)[2]
            return not _GENERATED.intersection(inside.split("/")) - self._names
        top, inner = _split(module)
        if top in self._names and not self._is_only_inside_a_package(top):
            # If even the project's top package is not found, it is not on the path.
            return bool(inner)
        if self._is_declared(top):
            return False
        was_removed = top in _names_in(self._code_at(self._base)) - self._names
        is_new_import = self._imports(top, "HEAD") and not self._imports(top, self._base)
        return was_removed or is_new_import or self.is_claimed_missing(module)

    def is_claimed_missing(self, module: str) -> bool:
        name = PurePosixPath(module).stem if "/" in module else module.rpartition(".")[2]
        as_a_file = rf"(?<![\w-]){re.escape(name)}(?:\.(?:py|[cm]?[jt]sx?)\b|/)"
        is_dotted_name = "." in module and module in self._claim
        return name not in self._names and bool(is_dotted_name or re.search(as_a_file, self._claim))

    @cached_property
    def _code(self) -> set[PurePosixPath]:
        return self._code_at("HEAD")

    @cached_property
    def _names(self) -> set[str]:
        return _names_in(self._code)

    def _code_at(self, commit: str) -> set[PurePosixPath]:
        paths = self._git("ls-tree", "-r", "-z", "--name-only", commit).split("\0")
        return {path for path in map(PurePosixPath, paths) if any(map(path.match, _CODE))}

    def _is_only_inside_a_package(self, name: str) -> bool:
        """Whether `import name` must be a mistake for `from package import name`."""
        files = [path for path in self._code if path.stem == name]
        return bool(files) and all(path.with_name("__init__.py") in self._code for path in files)

    def _is_declared(self, name: str) -> bool:
        """`yaml` counts as declared by PyYAML, and `dateutil` by python-dateutil."""
        spelt = "[-_.]".join(map(_escaped, re.split("[-_]", _PACKAGES.get(name, name))))
        pattern = f"(^|[^a-z0-9]|py){spelt}([^a-z0-9]|[0-9]|$)"
        manifests = (f":(glob)**/{glob}" for glob in (*MANIFESTS, "requirements/*"))
        return self._git.query("grep", "-qiE", "-e", pattern, "HEAD", "--", *manifests) is not None

    def _imports(self, name: str, commit: str) -> bool:
        """Whether the project's code imports `name`. A test's imports do not count."""
        pattern = f"(import|from|require)[ ('\"]+{_escaped(name)}([^A-Za-z0-9_-]|$)"
        files = self._git.query("grep", "-lzE", "-e", pattern, commit, "--", *_CODE) or ""
        return any(file and not _TESTS.search(file.partition(":")[2]) for file in files.split("\0"))


def _names_in(paths: set[PurePosixPath]) -> set[str]:
    """The names of the folders and files, without extensions."""
    return {name for path in paths for name in (*path.parent.parts, path.stem)}


def _split(module: str) -> tuple[str, str]:
    """Split `shop.cart`, `lodash/fp` or `@scope/tool/x` into its package and the rest."""
    found = re.match(r"(@[^/]+/[^/]+|[^/]+(?=/)|[^.]*)[./]?(.*)", module)
    return (found[1], found[2]) if found else (module, "")


def _escaped(text: str) -> str:
    """Escape text for a POSIX regular expression."""
    return re.sub(r"([][.*+?(){}|^$\\])", r"\\\1", text)
