"""The limits on a command that runs an agent's code."""

from os.path import realpath
from pathlib import Path

import attrs


@attrs.frozen(kw_only=True)
class Policy:
    """The limits on a command that runs an agent's code, for an executor that can enforce them.

    The command may change the `writable` paths, only read the `readable` ones, and not even read
    the `hidden` ones. Where paths nest, the innermost decides; for one path, the strictest. It may
    read what is not listed, except in the machine's temp folders, of which it gets its own. Without
    `network`, it reaches only the servers that it starts itself.

    A step gives only what its command needs, and the `Sandbox` adds the rest. For that, `installs`
    says that the command fetches packages, and `commits` that it commits to its tree's branch.
    `logins` names the secret variables that it keeps, such as an agent's key for its model.
    """

    writable: tuple[Path, ...]
    readable: tuple[Path, ...] = ()
    hidden: tuple[Path, ...] = ()
    network: bool = False
    installs: bool = False
    commits: bool = False
    logins: tuple[str, ...] = ()

    def rules(self) -> list[tuple[Path, str]]:
        """Return each path, resolved, with the name of its list. Outer paths come first."""
        lists = {"writable": self.writable, "readable": self.readable, "hidden": self.hidden}
        rules = {Path(realpath(path)): name for name, paths in lists.items() for path in paths}
        return sorted(rules.items(), key=lambda rule: rule[0].parts)
