"""`doctor` checks for skills, ejected assets and test reports. They only give warnings."""

import re
from collections.abc import Iterator

from gauntlet import Check, GauntletError, Project, YamlNode, digest, display_path, read_text
from gauntlet_project.guess import ADD_A_REPORTER, guess_tests
from gauntlet_project.origins import Origins
from gauntlet_project.scaffold import PLAYBOOKS, skill_path

_FRONT_MATTER = re.compile(r"---\n(.*?)\n---", re.DOTALL)


def skills(project: Project) -> Iterator[Check]:
    for name in PLAYBOOKS:
        try:
            problem = _problem_with(project, name)
        except GauntletError as error:
            problem = str(error)
        if problem:
            remedy = "run `gauntlet init` to write any missing file"
            yield Check("warning", name, problem, remedy)
        else:
            yield Check("ok", name, "the skill and its playbook are in place")


def _problem_with(project: Project, name: str) -> str | None:
    path, playbook = skill_path(project, name), project.assets.own_path(PLAYBOOKS[name])
    for file in (path, playbook):
        if not file.is_file():
            return f"there is no {display_path(file)}"
    front = _FRONT_MATTER.match(text := read_text(path))
    keys = YamlNode.parse(front[1] if front else "", display_path(path), first_line=2)
    if not (keys["name"].value and keys["description"].value):
        return f"{display_path(path)} does not begin with a name and a description"
    return None if PLAYBOOKS[name] in text else f"{display_path(path)} names no playbook"


def drift(project: Project) -> Iterator[Check]:
    origins, stale, drifted = Origins(project), list[str](), list[str]()
    for name, built_in in sorted(project.assets.built_in().items()):
        own, text = project.assets.own_path(name), read_text(built_in)
        # An empty built-in file is only a place for additions, so it cannot be outdated.
        if text and own.is_file() and read_text(own) != text and origins.of(own) != digest(text):
            (stale if origins.is_unedited(own) else drifted).append(name)
    if stale:
        finding = f"these are unedited copies of older ones: {', '.join(stale)}"
        yield Check("warning", "assets", finding, "run `gauntlet init` to refresh them")
    if drifted:
        finding = f"these are not based on the current built-in ones: {', '.join(drifted)}"
        remedy = "see `gauntlet eject --diff`; delete each, or merge and run `eject NAME --keep`"
        yield Check("warning", "assets", finding, remedy)
    if not stale and not drifted:
        yield Check("ok", "assets", "none of yours has drifted from a built-in one")


def junit(project: Project) -> Iterator[Check]:
    """Warn if `test_command` is still the one that `init` guessed, and it writes no report."""
    origins, values = Origins(project), project.config.values
    guessed = origins.record.tests
    unchanged = guessed and values.get("test_command") == guessed.command
    if not (guessed and guessed.lack and unchanged) or values.get("junit_report"):
        return
    current = guess_tests(project.root)
    if current is None or current.lack:
        finding = "the tests leave no report, so each phase will wait for you"
        yield Check("warning", "JUnit", finding, ADD_A_REPORTER)
        return
    remedy = f"set test_command to `{current.command}`"
    if origins.is_unedited(project.config.path):
        remedy = "run `gauntlet init`, which will update it"
    yield Check("warning", "JUnit", "test_command may not report every test", remedy)
