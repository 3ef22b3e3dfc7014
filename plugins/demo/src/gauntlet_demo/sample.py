"""Creates the demo's sample repository."""

import json
import shlex
import sys
from collections.abc import Mapping
from pathlib import Path

from gauntlet import GauntletError, Git, Project, display_path, read_text, write_text

SLUG = "split-bill"
CASES = (SLUG, "command-line")

_FILES = Path(__file__).with_name("files")
_ROLES = ("builder", "reviewer", "verifier", "triage", "escalation", "mechanic", "judge_llm")
_SCRIPT = ".gauntlet/script.yaml"
_PIPELINE = "pipelines/standard.yaml"


def make_sample(
    folder: Path,
    agents: Mapping[str, object] | None,
    *,
    watched: bool = False,
    evals: bool = False,
    parallel_phases: int = 2,
) -> Project:
    """Create the sample in `folder`, which must be empty, and return it.

    Without `agents`, every role is scripted. With `watched`, scripted agents are slower and no gate
    is automatic. With `evals`, the sample has two eval cases instead of a PRD.
    """
    if folder.exists() and any(folder.iterdir()):
        raise GauntletError(f"{display_path(folder)} is not empty; name a new folder")
    python = shlex.quote(sys.executable)
    config: dict[str, object] = {
        "base_branch": "main",
        "run_root": ".gauntlet/runs",
        "asset_root": ".gauntlet",
        "notify": dict.fromkeys(("desktop", "slack", "webhook"), False),
        "test_command": f"{python} run_tests.py",
    }
    of_optional_plugins = {"sandbox": {"mode": "auto"}, "parallel_phases": parallel_phases}
    known = Project(folder).config.values
    config |= {key: value for key, value in of_optional_plugins.items() if key in known}
    scripted = {"adapter": "scripted", "script": _SCRIPT} | ({"pause_s": 0.4} if watched else {})
    profiles = agents or dict.fromkeys(_ROLES, scripted)
    lines = [f"{key}: {json.dumps(value)}" for key, value in config.items()]
    lines.append("agents:")
    lines += [f"  {name}: {json.dumps(profile)}" for name, profile in profiles.items()]
    files = {
        "README.md": "# bill\n\nA sample project, made by `gauntlet demo`.\n",
        "run_tests.py": read_text(_FILES / "run_tests.py.txt"),
        ".gitignore": "__pycache__/\n",
        ".gauntlet/config.yaml": "\n".join(lines) + "\n",
    }
    copies = {f".gauntlet/runs/{SLUG}/prd.md": "prd.md"}
    if evals:
        copies = {f".gauntlet/evals/{name}.yaml": f"evals/{name}.yaml" for name in CASES}
    if not agents:
        copies[_SCRIPT] = "evals/script.yaml" if evals else "script.yaml"
    for target, name in copies.items():
        files[target] = read_text(_FILES / name).replace("$PYTHON", python)
    if watched:
        standard = Project(folder).assets.read(_PIPELINE)
        files[f".gauntlet/{_PIPELINE}"] = standard.replace("auto_when_clean", "always")
    for name, text in files.items():
        write_text(folder / name, text)
    git = Git(folder)
    git("init", "--quiet", "--initial-branch=main")
    # Override the machine's git settings, which might prevent a commit.
    settings = {
        "user.name": git.query("config", "user.name") or "Gauntlet demo",
        "user.email": git.query("config", "user.email") or "demo@gauntlet.local",
        "commit.gpgSign": "false",
        "core.hooksPath": str(folder / ".git" / "hooks"),
    }
    for key, value in settings.items():
        git("config", key, value)
    git("add", "--force", "--", *(name for name in files if not name.endswith("prd.md")))
    git("commit", "--quiet", "--message", "Start the sample project")
    return Project(folder)
