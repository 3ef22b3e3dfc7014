"""Checks of the repository: git, the pipelines and the test command."""

import re
import shutil
import subprocess
from collections.abc import Iterator
from pathlib import PurePosixPath

from gauntlet import Check, GauntletError, Git, Project

_FIRST_PROGRAM = re.compile(
    r"\s*(?:\w+=\S*\s+)*(?P<program>(?P<python>python[\d.]*)|[\w.+-]+)"
    r"(?(python)(?: -m (?P<module>\w+))?)(?:\s|$)"
)
_HAS_MODULE = "import importlib.util, sys; sys.exit(not importlib.util.find_spec(sys.argv[1]))"
_SHELL_BUILTINS = ("cd", "export", "set", "for", "if", "source", "exec", ".")


def repository(project: Project) -> Iterator[Check]:
    git, base = Git(project.root), project.config.core.base_branch
    if git.resolve("HEAD") is None:
        yield Check("blocker", "git", "there is no commit to start from", "make one")
    elif base == "current" and git.branch() is None:
        yield Check("blocker", "git", "HEAD is detached", "switch to the branch to work from")
    elif base != "current" and git.resolve(f"refs/heads/{base}") is None:
        yield Check("blocker", "git", f"there is no branch {base!r}", "correct base_branch")
    else:
        yield Check("ok", "git", f"runs start from {git.branch() if base == 'current' else base}")
    if git.user is None:
        remedy = "run `git config user.email ADDRESS`, or export GAUNTLET_USER_EMAIL"
        yield Check(
            "warning", "git", "no email address is set, so gates cannot be approved", remedy
        )


def pipelines(project: Project) -> Iterator[Check]:
    """Check `standard` and the project's own pipelines. Agents have a separate check."""
    assets = project.assets
    names = [name for name in assets.names("pipelines") if name.endswith((".yaml", ".yml"))]
    for name in (n for n in names if assets.own_path(n).exists() or n.endswith("/standard.yaml")):
        subject = f"pipeline {PurePosixPath(name).stem}"
        try:
            pipeline = project.pipeline(assets.path(name))
            project.assess(pipeline)
        except GauntletError as error:
            yield Check.blocked_by(subject, error)
            continue
        obstacles = pipeline.requirements.obstacles
        yield from (Check.blocked_by(subject, obstacle) for obstacle in obstacles)
        if not obstacles:
            yield Check("ok", subject, "it is valid, and so are the judge's rules")


def tests(project: Project) -> Iterator[Check]:
    """Check that the test runner is installed. The tests are not run, as they may be slow.

    A missing runner is only a warning if there is a set-up command, which may install it.
    """
    config = project.config
    found = _FIRST_PROGRAM.match(config.values.get("test_command") or "")
    if not found or found["program"] in _SHELL_BUILTINS:
        return
    program, module = found["program"], found["module"]
    if not shutil.which(program):
        problem = f"{program} is not on PATH"
    elif module and subprocess.call([program, "-c", _HAS_MODULE, module], cwd=project.root) != 0:
        problem = f"{program} has no module {module}"
    else:
        yield Check("ok", "tests", f"{module or program} is installed")
        return
    remedy = "install it, or change test_command"
    yield Check("warning" if config.core.worktree.setup else "blocker", "tests", problem, remedy)
