"""Git settings by which hooks, filters and drivers in a run's trees start in the sandbox.

Git itself stays outside, where it can sign commits and write the repository.
"""

import re
import shlex
import sys
from pathlib import Path

from gauntlet import Git, digest, state_folder, write_text

_HOOKS = (
    *("pre-commit", "prepare-commit-msg", "commit-msg", "post-commit"),
    *("pre-merge-commit", "post-merge", "post-checkout"),
)
_PROGRAM_KEYS = (
    r"^(filter\..*\.(clean|smudge|process)|diff\.(external|.*\.(textconv|command))"
    r"|merge\..*\.driver|hook\..*\.command|core\.hookspath)$"
)
# These run no file of the tree, and need the user's logins or keys.
_TRUSTED = re.compile(r"""["']?(/\S*/)?git[- ](lfs|crypt)["']?( [\w%-]+)*""")
_PLACEHOLDER = re.compile(r"%[fOABLPSXY]")


def confining_settings(checkout: Path) -> dict[str, str]:
    git = Git(checkout)
    entries = git.query("config", "-z", "--get-regexp", _PROGRAM_KEYS) or ""
    programs = {key: value for key, _, value in (e.partition("\n") for e in entries.split("\0"))}
    hooks = str(git.common_folder / "hooks")
    if programs.pop("core.hookspath", None):
        hooks = git("config", "--type=path", "core.hooksPath")
    # With -P, Python imports nothing from the current folder, which is the agent's tree.
    launcher = shlex.join([sys.executable, "-P", "-m", "gauntlet_sandbox.for_git", str(checkout)])
    return {
        "core.hooksPath": str(_forwarding_hooks(launcher, hooks)),
        "core.fsmonitor": "false",
        **{
            key: _forwarding_command(launcher, key, command)
            for key, command in programs.items()
            if command and not _TRUSTED.fullmatch(command)
        },
    }


def _forwarding_hooks(launcher: str, hooks: str) -> Path:
    """Return a folder of hooks, each of which passes on to the one of its name in `hooks`."""
    # With no `exec`, a message about a slow hook has the hook's name, and not Python's.
    script = (
        f'#!/bin/sh\nhook={shlex.quote(hooks)}/"${{0##*/}}"\n'
        f'[ -x "$hook" ] || exit 0\n{launcher} hook "$hook" "$@"\n'
    )
    folder = state_folder() / "hooks" / digest(script)[-16:]
    for name in _HOOKS:
        if not (folder / name).exists():
            write_text(folder / name, script)
        (folder / name).chmod(0o700)
    return folder


def _forwarding_command(launcher: str, key: str, command: str) -> str:
    """Git fills in placeholders, or else appends arguments. Either way they stay arguments."""
    if key.startswith(("diff.", "hook.")):
        script = f'{command} "$@"'
        return f"{launcher} command {shlex.quote(script)}"
    names = list(dict.fromkeys(_PLACEHOLDER.findall(command)))
    script = _PLACEHOLDER.sub(lambda found: f'"${{{names.index(found[0]) + 1}}}"', command)
    return " ".join([launcher, "command", shlex.quote(script), *names])
