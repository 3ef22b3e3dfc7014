"""Gives the agent's commands other variables than Claude Code itself has."""

import re
import shlex
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

# A shell cannot unset other names. The sandbox adds to git's numbered settings, which must stay.
_CAN_BE_UNSET = re.compile(r"(?!GIT_CONFIG_)[A-Za-z_][A-Za-z0-9_]*")


def separate(
    env: Mapping[str, str], changes: Mapping[str, str | None]
) -> tuple[dict[str, str], dict[str, str | None]]:
    """Take from the CLI itself each secret that cannot be taken from its commands alone."""
    lost = {name for name in changes if changes[name] is None and not _CAN_BE_UNSET.fullmatch(name)}
    return (
        {name: value for name, value in env.items() if name not in lost},
        {name: value for name, value in changes.items() if _CAN_BE_UNSET.fullmatch(name)},
    )


@contextmanager
def applied(
    env: Mapping[str, str], changes: Mapping[str, str | None], folder: Path
) -> Iterator[dict[str, str]]:
    """Yield `env` with a script that the CLI runs before each command, even with no sandbox."""
    if not changes:
        yield dict(env)
        return
    users = shlex.quote(env.get("CLAUDE_ENV_FILE", ""))
    lines = [f"if [ -r {users} ]; then . {users}; fi"]
    for name, value in changes.items():
        lines.append(f"unset {name}" if value is None else f"export {name}={shlex.quote(value)}")
    with tempfile.NamedTemporaryFile("w", errors="surrogateescape", dir=folder) as script:
        script.write("\n".join(lines))
        script.flush()
        yield {**env, "CLAUDE_ENV_FILE": script.name}
