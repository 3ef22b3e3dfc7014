"""GitHub, through the user's own `gh`."""

import json
import os
import re
import shutil
import subprocess
from typing import Any

from gauntlet import GauntletError, Project, one_line

_ISSUE = re.compile(r"#?(\d+)|(https://[\w.-]+/[\w.-]+/[\w.-]+/issues/\d+)")
_TIMEOUT_S = 60
# With one of these, gh colours its JSON or pages it even in a pipe.
_FOR_TERMINALS = ("CLICOLOR_FORCE", "GH_FORCE_TTY")


def view(project: Project, kind: str, reference: str, fields: str) -> dict[str, Any]:
    gh = shutil.which("gh")
    if gh is None:
        raise GauntletError("the program gh was not found; install the GitHub CLI and log in")
    command = [gh, kind, "view", reference, "--json", fields]
    try:
        done = subprocess.run(
            command,
            cwd=project.root,
            env={name: value for name, value in os.environ.items() if name not in _FOR_TERMINALS},
            input=b"",
            capture_output=True,
            timeout=_TIMEOUT_S,
            check=True,
        )
        data = json.loads(done.stdout)
        return {field: data[field] for field in fields.split(",")}
    except subprocess.CalledProcessError as error:
        problem = one_line(error.stderr.decode(errors="replace"))
    except (subprocess.TimeoutExpired, ValueError, LookupError, TypeError) as error:
        problem = one_line(repr(error))
    raise GauntletError(f"`gh {kind} view {reference}` failed ({problem}); see `gh auth status`")


def issue(reference: str, project: Project) -> str | None:
    found = _ISSUE.fullmatch(reference)
    if found is None:
        return None
    data = view(project, "issue", found[1] or found[2], "title,body")
    return f"{data['title']}\n\n{data['body']}"
