"""The folder that stands in for the user's own for one turn, and the launch that uses it."""

import json
import shutil
import tempfile
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import reduce
from pathlib import Path

import attrs

from gauntlet import Turn, digest, read_text, state_folder, write_text
from gauntlet.adapters import McpServer
from gauntlet_acp.servers import for_file
from gauntlet_acp.spec import Launch, Spec, filled
from gauntlet_acp.user_files import UserFiles, merged

_KEEP_SESSIONS_S = 30 * 24 * 3600


@attrs.frozen
class Home:
    """`folder` is new for each turn, so nothing that an agent leaves there configures the next."""

    folder: Path
    sessions: Path
    launch: Launch


@contextmanager
def open_home(
    spec: Spec, user: UserFiles, turn: Turn, servers: Mapping[str, McpServer]
) -> Iterator[Home]:
    parts = [spec.launch]
    if turn.access == "none":
        parts.append(spec.without_tools)
    if not turn.instruction_files:
        parts.append(spec.without_instructions)
    if servers:
        parts.append(spec.with_servers)
    with tempfile.TemporaryDirectory(prefix="gauntlet-", ignore_cleanup_errors=True) as path:
        folder, sessions = Path(path).resolve(), _sessions_folder(turn)
        keys = reduce(merged, map(attrs.asdict, parts))
        launch = Launch(**filled(keys, home=folder, sessions=sessions))
        logins = {copy: read_text(login) for copy, login in user.logins().items()}
        # The agent's commands can read these files, and so may print them.
        for name, value in user.named_values():
            turn.hide({name: value})
        files = logins | launch.files
        if spec.settings_file:
            files[spec.settings_file] = json.dumps(merged(user.settings(), launch.settings))
        if spec.servers_file:
            files[spec.servers_file] = for_file(servers, turn)
        for file, text in files.items():
            write_text(folder / file, text)
        if spec.sessions_link:
            (folder / spec.sessions_link).symlink_to(sessions)
        try:
            yield Home(folder, sessions, launch)
        finally:
            user.keep_renewed_tokens(folder, logins)


def _sessions_folder(turn: Turn) -> Path:
    """A conversation is not redacted, so it stays out of the record, where no command sees it."""
    root = state_folder() / "acp-sessions"
    root.mkdir(parents=True, exist_ok=True, mode=0o700)
    folder = root.resolve() / digest(f"{turn.scratch}\n{turn.step}\n{turn.key}")[-24:]
    folder.mkdir(exist_ok=True)
    folder.touch()
    if turn.session is None:
        for other in root.iterdir():
            with suppress(OSError):
                if time.time() - other.stat().st_mtime > _KEEP_SESSIONS_S:
                    shutil.rmtree(other)
    return folder
