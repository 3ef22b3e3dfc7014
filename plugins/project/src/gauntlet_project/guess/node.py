"""vitest, Jest and Node's own runner, behind the `test` script of npm, pnpm or Yarn."""

import json
import re
from collections.abc import Mapping
from typing import Any, Self

import attrs

from gauntlet import YamlNode
from gauntlet_project.guess.model import ADD_A_REPORTER, Folder, Tests

_LOCK_FILES = {"pnpm-lock.yaml": "pnpm", "yarn.lock": "yarn", "package-lock.json": "npm"}
_INSTALL = {
    "npm": "npm ci",
    "pnpm": "pnpm install --frozen-lockfile",
    "yarn": "yarn install --frozen-lockfile",
}
_LOCK = {
    "npm": "npm install --package-lock-only",
    "pnpm": "pnpm install --lockfile-only --no-frozen-lockfile",
    "yarn": "yarn install",
}
_INSTALL_UNLOCKED = {
    "npm": "npm install --no-package-lock",
    "pnpm": "pnpm install --no-lockfile",
    "yarn": "yarn install",
}
_WITH_LOCAL_PROGRAMS = 'export PATH="$PWD/node_modules/.bin:$PATH"'

_VITEST = re.compile(r"(?:^|[ /])vitest(?:\.mjs)?(?: |$)")
_JEST = re.compile(r"(?:^|[ /])(?:jest(?:\.js)?|react-scripts test)(?: |$)")
_NODE_TEST = re.compile(r"\b(?:node|tsx) (?:\S+ )*?--test(?!\S)")
_OTHER_SCRIPT = re.compile(r"(?:npm|pnpm|yarn)(?: run)? ([\w:.-]+)")
_EACH_MEMBER = re.compile(r" (?:-r|--recursive|-ws|--workspaces|workspaces)(?: |$)")


@attrs.frozen
class _Package:
    folder: Folder
    manager: str
    manifest: Mapping[str, Any]

    @classmethod
    def read(cls, folder: Folder) -> Self:
        manifest = _manifest(folder)
        owner = folder.top if _is_workspace_member(folder) else folder
        named = _manifest(owner).get("packageManager", "").partition("@")[0]
        locked = [manager for name, manager in _LOCK_FILES.items() if owner.has(name)]
        manager = next(each for each in (named, *locked, "npm") if each in _INSTALL)
        return cls(folder, manager, manifest)

    def script(self, name: str) -> str:
        text: str = self.manifest.get("scripts", {}).get(name, "")
        return "" if "no test specified" in text else text

    def run(self, script: str, flags: str) -> str:
        """The command for a script.

        It uses `run`, as pnpm 9 takes flags after `pnpm test` itself.
        """
        separator = " --" if self.manager == "npm" else ""
        return f"{self.manager} run {script}{separator} {flags}"

    @property
    def setup(self) -> str | None:
        """Even if it needs no package yet, because a run may add the first."""
        if _is_workspace_member(self.folder):
            return None
        return (_INSTALL if self.folder.has(*_LOCK_FILES) else _INSTALL_UNLOCKED)[self.manager]

    @property
    def lock(self) -> str | None:
        return _LOCK[self.manager] if self.setup and self.folder.has(*_LOCK_FILES) else None


def node(folder: Folder) -> Tests | None:
    if not folder.has("package.json"):
        return None
    package = _Package.read(folder)
    script = package.script("test")
    if _member_patterns(folder) and (not script or _EACH_MEMBER.search(script)):
        # Each workspace member is tested separately, so that each writes its own report.
        return Tests("", setup=package.setup, lock=package.lock)
    if not script:
        return None
    if command := _with_report(package, "test"):
        return Tests(command, setup=package.setup, lock=package.lock)
    return Tests(
        f"{package.manager} test", setup=package.setup, lock=package.lock, lack=ADD_A_REPORTER
    )


def node_without_script(folder: Folder) -> Tests | None:
    """The runner that a package with no `test` script depends on, or else Node's own."""
    if not folder.has("package.json"):
        return None
    package = _Package.read(folder)
    needs = package.manifest.get("devDependencies", {})
    runner = next((f"node_modules/.bin/{name}" for name in ("vitest", "jest") if name in needs), "")
    command = _runner_with_report(runner or "node --test", folder.report)
    return Tests(command, setup=package.setup, lock=package.lock) if command else None


def _is_workspace_member(folder: Folder) -> bool:
    patterns = _member_patterns(folder.top)
    return not folder.is_top and any(
        folder.path in folder.root.glob(pattern) for pattern in patterns
    )


def _manifest(folder: Folder) -> Any:
    return json.loads(folder.read("package.json").strip() or "{}")


def _member_patterns(folder: Folder) -> list[str]:
    listed = _manifest(folder).get("workspaces", [])
    if text := folder.read("pnpm-workspace.yaml"):
        listed = YamlNode.parse(text, "pnpm-workspace.yaml").value or {}
    patterns = listed.get("packages", []) if isinstance(listed, Mapping) else listed
    return [each for each in patterns if each.strip("./") and not each.startswith(("!", "/"))]


def _with_report(package: _Package, name: str, callers: tuple[str, ...] = ()) -> str | None:
    """A command that does what the script does, and also makes its runner write a report."""
    script, report = package.script(name), package.folder.report
    if name in callers or re.search(r"[|;]", script):
        return None
    commands = [command.strip() for command in script.split("&&")]
    # Extra arguments are passed only to the script's last command.
    if flags := _report_flags(commands[-1], report):
        return package.run(name, flags)
    for index, command in enumerate(commands):
        if other := _OTHER_SCRIPT.fullmatch(command):
            reporting = _with_report(package, other[1], (*callers, name))
        else:
            reporting = _runner_with_report(command, report)
        if reporting:
            commands[index] = reporting
            if not all(each.startswith(("node ", *_INSTALL)) for each in commands):
                commands.insert(0, _WITH_LOCAL_PROGRAMS)
            before = [f"{package.manager} run pre{name}"] if package.script(f"pre{name}") else []
            return " && ".join([*before, *commands])
    return None


def _runner_with_report(command: str, report: str) -> str | None:
    if flags := _report_flags(command, report):
        return f"{command} {flags}"
    found = _NODE_TEST.search(command)
    if not found or "reporter" in command:
        return None
    # Node takes its own flags only before the names of the files.
    reporters = (
        "--test-reporter=spec --test-reporter-destination=stdout "
        f"--test-reporter=junit --test-reporter-destination={report}"
    )
    return f"{command[: found.end()]} {reporters}{command[found.end() :]}"


def _report_flags(command: str, report: str) -> str | None:
    if _VITEST.search(command):
        once = "" if {"run", "--run"} & set(command.split()) else "--run "
        return f"{once}--reporter=default --reporter=junit --outputFile.junit={report}"
    if _JEST.search(command):
        return f"--watchAll=false --json --outputFile={report}"
    return None
