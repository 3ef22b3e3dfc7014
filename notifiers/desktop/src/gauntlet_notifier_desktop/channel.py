"""Shows a desktop notification on macOS or Linux. The text is an argument, never code."""

import html
import os
import shutil
import subprocess
from collections.abc import Mapping
from typing import Any

_TIMEOUT_S = 5
_APPLESCRIPT = (
    "on run argv\ndisplay notification (item 2 of argv) with title (item 1 of argv)\nend run"
)


def send(message: Mapping[str, Any], *_: object) -> bool:
    title, body = message["title"], message["body"]
    has_desktop = any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY")))
    if shutil.which("osascript"):
        command = ["osascript", "-e", _APPLESCRIPT, "--", title, body]
    elif has_desktop and shutil.which("notify-send"):
        # notify-send interprets markup and backslash escapes in the body.
        plain = html.escape(body, quote=False).replace("\\", "\\\\")
        command = ["notify-send", "--app-name=Gauntlet", "--", title, plain]
    else:
        return False
    subprocess.run(command, input=b"", capture_output=True, timeout=_TIMEOUT_S, check=True)
    return True
