"""Programs named `git` that come first on a confined command's PATH.

Git's folder is read-only in the sandbox, and hook managers expect to write to it. These wrappers
keep them working. They grant nothing, so a command gains nothing by going round them.
"""

import os
import shlex
import shutil
from collections.abc import Mapping
from pathlib import Path

from gauntlet import Git, digest, state_folder, write_text

# lint-staged, for one, unsets GIT_DIR, and git would then find the real folder.
_FOR_HOOK = """\
found=$(
  while :; do
    case $1 in
      -C) cd "$2" && shift 2 || exit ;;
      -c) shift 2 ;;
      -*) shift ;;
      init | clone) exit ;;
      *) exec "$git" rev-parse --absolute-git-dir ;;
    esac
  done 2> /dev/null
)
[ "$found" = {real} ] && export GIT_DIR={stand_in}
exec "$git" "$@"
"""
# A `prepare` script sets core.hooksPath, and husky creates no hooks if that fails.
_FOR_SET_UP = """\
[ "$1" = config ] || exec "$git" "$@"
case " $* " in *" --global "* | *" --system "* | *" --file"* | *" -f "*) exec "$git" "$@" ;; esac
{ error=$(LC_ALL=C "$git" "$@" 2>&1 >&3); code=$?; } 3>&1
case $error in *"could not lock config file"*)
  error="gauntlet: skipped a change to git's config; the settings of your checkout apply" code=0 ;;
esac
[ -z "$error" ] || printf '%s\\n' "$error" >&2
exit $code
"""


def wrapper_for_hook(git: Git, stand_in: Path) -> Path:
    """Return the folder of a `git` that uses `stand_in` in place of the tree's own git folder."""
    real = git("rev-parse", "--absolute-git-dir")
    body = _FOR_HOOK.format(real=shlex.quote(real), stand_in=shlex.quote(str(stand_in)))
    return _install(stand_in / "bin", _script(body))


def wrapper_for_set_up() -> Path:
    """Return the folder of a `git` that skips changes to the repository's config.

    The folder is kept, since a build tool may remember where it found git.
    """
    script = _script(_FOR_SET_UP)
    return _install(state_folder() / "hooks" / digest(script)[-16:], script)


def path_with(folder: Path, env: Mapping[str, str]) -> str:
    return f"{folder}{os.pathsep}{env.get('PATH', os.defpath)}"


def _script(body: str) -> str:
    return f"#!/bin/sh\ngit={shlex.quote(shutil.which('git') or '/usr/bin/git')}\n{body}"


def _install(folder: Path, script: str) -> Path:
    if not (folder / "git").exists():
        write_text(folder / "git", script)
    (folder / "git").chmod(0o700)
    return folder
