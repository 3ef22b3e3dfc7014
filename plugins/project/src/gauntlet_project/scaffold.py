"""The content of the files that `init` writes."""

import re
import textwrap
from pathlib import Path
from string import Template

from gauntlet import Project, read_text
from gauntlet_project.origins import Origins, Record
from gauntlet_project.profiles import profiles_as_yaml

CONFIG_FILE = ".gauntlet/config.yaml"
PLAYBOOKS = {
    "gauntlet-prd-author": "prompts/prd-author.md",
    "gauntlet-operator": "prompts/operator.md",
}

_TEMPLATES = Path(__file__).with_name("templates")
_CONVENTIONAL = "commit_style: conventional  # as this repository's own commits are\n"
_PLAIN_IN_YAML = re.compile(r"[\w./][\w ./=-]*")


def config_text(record: Record, *, conventional: bool, has_sandbox: bool) -> str:
    tests = record.tests
    keys = [f"test_command: {_scalar(tests.command if tests else '')}"]
    if tests and tests.junit_report:
        keys.append(f"junit_report: {_scalar(tests.junit_report)}")
    worktree = "# worktree:\n#   setup: make install\n#   copy: [.env]"
    if tests and tests.setup:
        lines = ["worktree:", f"  setup: {_scalar(tests.setup, depth=2)}"]
        if tests.lock:
            lines.append(f"  lock: {_scalar(tests.lock, depth=2)}")
        worktree = "\n".join([*lines, "  # copy: [.env]"])
    return Template(read_text(_TEMPLATES / "config.yaml")).substitute(
        commits=_CONVENTIONAL if conventional else "",
        tests="\n".join(keys),
        worktree=worktree,
        sandbox=_sandbox_section(network=bool(tests and tests.downloads)) if has_sandbox else "",
        agents=profiles_as_yaml(record.cast),
    )


def _sandbox_section(*, network: bool) -> str:
    lines = [
        "",
        "# Tests, set-up and git hooks run the agents' code, so they are confined: they write only",
        "# to their tree, see no keys or logins, and have the network only during set-up.",
        "sandbox:",
        "  mode: auto  # `required` refuses to run where this machine cannot confine them",
        "  network: true  # the test command downloads what it needs"
        if network
        else "  # network: true  # for tests that need a database or the internet",
        "  # pass_env: [DATABASE_URL]",
    ]
    return "\n".join(lines) + "\n"


def skill_path(project: Project, name: str) -> Path:
    return project.root / ".claude" / "skills" / name / "SKILL.md"


def generated_files(project: Project, origins: Origins) -> dict[Path, str]:
    """The text of the PRD stub, the skills, their playbooks and any ejected assets, by path."""
    core, texts = project.config.core, {}
    for name, built_in in project.assets.built_in().items():
        own = project.assets.own_path(name)
        if name in ("prd-stub.md", *PLAYBOOKS.values()) or (own.exists() and origins.of(own)):
            texts[own] = read_text(built_in)
    for name in PLAYBOOKS:
        template = Template(read_text(_TEMPLATES / f"{name}.md"))
        text = template.substitute(asset_root=core.asset_root, run_root=core.run_root)
        texts[skill_path(project, name)] = text
    return texts


def _scalar(text: str, depth: int = 1) -> str:
    if "\n" in text or "'" in text:
        return "|-\n" + textwrap.indent(text, "  " * depth)
    return text if _PLAIN_IN_YAML.fullmatch(text) else f"'{text}'"
