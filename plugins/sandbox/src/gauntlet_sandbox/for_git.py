"""The program that git starts in place of a hook, a filter or a driver, in a run's tree.

Its arguments are the checkout, and then `hook FILE ARGUMENTS` or `command SCRIPT ARGUMENTS`.
"""

import os
import sys
from pathlib import Path

from gauntlet import Command, GauntletError, Git, Policy, Project, Sandbox
from gauntlet_sandbox.attached import run_attached
from gauntlet_sandbox.stand_in import stand_in_repository

# `env` runs a file that has no `#!` line with the shell, as git does.
_RUN_FILE = 'exec env "$@"'


def main(checkout: str, kind: str, program: str, *arguments: str) -> int:
    try:
        sandbox = Project(Path(checkout)).config.sandbox
        run = _run_hook if kind == "hook" else _run_script
        return run(sandbox, program, list(arguments))
    except GauntletError as error:
        sys.stderr.write(f"{error}\n")
        return 1


def _run_hook(sandbox: Sandbox, hook: str, arguments: list[str]) -> int:
    tree = Path.cwd()
    with stand_in_repository(Git(tree)) as stand_in:
        if hook.endswith("commit-msg"):
            arguments[0] = str(stand_in.lend(tree / arguments[0]))
        policy = Policy(writable=(tree, stand_in.folder), readable=_outside(tree, hook))
        argv = ["/bin/sh", "-c", _RUN_FILE, "sh", str(tree / hook), *arguments]
        env = _variables() | stand_in.variables
        code = run_attached(sandbox, Command(args=argv, cwd=tree, env=env, policy=policy))
        if code == 0:
            stand_in.take_back(staged=hook.endswith("pre-commit"))
    return code


def _run_script(sandbox: Sandbox, script: str, arguments: list[str]) -> int:
    tree = Path.cwd()
    # Git gives a diff driver its input in temp files.
    inputs = tuple(path for path in map(Path, arguments) if path.parent.name.startswith("git-blob"))
    argv = ["/bin/sh", "-c", script, "sh", *arguments]
    policy = Policy(writable=(tree,), readable=tuple(path.parent for path in inputs))
    return run_attached(sandbox, Command(args=argv, cwd=tree, env=_variables(), policy=policy))


def _outside(tree: Path, hook: str) -> tuple[Path, ...]:
    """The user's folder of hooks, unless it is in the tree, where a link could lead anywhere."""
    return () if (tree / hook).is_relative_to(tree) else (Path(hook).parent,)


def _variables() -> dict[str, str]:
    """Leave out Gauntlet's git settings, by which git in the sandbox would start this again."""
    return {name: value for name, value in os.environ.items() if name != "GIT_CONFIG_PARAMETERS"}


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
