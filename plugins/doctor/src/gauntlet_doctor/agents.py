"""Checks of the agent profiles: programs, versions, keys, and each adapter's own checks."""

import re
from collections import defaultdict
from collections.abc import Iterator

import attrs

from gauntlet import Adapter, Check, GauntletError, Project, YamlNode
from gauntlet.adapters import CliAdapter

PINS_FILE = ".gauntlet/pins.yaml"

_VERSION = re.compile(r"\d+(\.\d+)+")


def agents(project: Project) -> Iterator[Check]:
    by_problem: defaultdict[str, list[str]] = defaultdict(list)
    for name in project.config.profiles:
        if problem := _preflight_error(project, name):
            by_problem[problem].append(name)
    for problem, names in by_problem.items():
        yield Check.blocked_by(f"agent {', '.join(names)}", problem)
    for names, profile in installed(project):
        if isinstance(profile, CliAdapter):
            yield _version(project, profile)
        else:
            finding = "it is scripted" if profile.scripted else "it is ready to be called"
            yield Check("ok", f"agent {', '.join(names)}", finding)
        yield from profile.diagnose(project.root)


def _preflight_error(project: Project, name: str) -> str | None:
    try:
        project.config.profile(name).preflight(project.root)
    except GauntletError as error:
        return str(error)
    return None


def installed(project: Project) -> list[tuple[list[str], Adapter]]:
    """The usable profiles with their names.

    Those that differ only in model or effort are merged.
    """
    groups: dict[str, tuple[list[str], Adapter]] = {}
    for name, profile in project.config.profiles.items():
        if not _preflight_error(project, name):
            key = repr(attrs.evolve(profile, model="any", effort=None))
            groups.setdefault(key, ([], profile))[0].append(name)
    return list(groups.values())


def _version(project: Project, profile: CliAdapter) -> Check:
    name, result = profile.program_name, profile.query(project.root, "--version")
    found = next(filter(None, map(_VERSION.search, reversed(result.tail))), None)
    if result.exit_code != 0 and profile.tested_version:
        finding = f"`--version` failed: {' '.join(result.tail[-3:])}"
        return Check("blocker", name, finding, f"install it again ({profile.install_hint})")
    path, version = project.root / PINS_FILE, found[0] if found else "unknown"
    pin = YamlNode.load(path)["clis"][name]["version"].value if path.exists() else None
    pinned = _VERSION.search(str(pin or profile.tested_version))
    if pinned is None or pinned[0] == version:
        return Check("ok", name, f"version {version}")
    source = f"{PINS_FILE} pins" if pin else "Gauntlet is tested with"
    remedy = (
        f"install that version, or if the gate check passes, set clis.{name}.version in {PINS_FILE}"
    )
    return Check("warning", name, f"version {version}, and {source} {pinned[0]}", remedy)
