"""Which of the user's variables reach an agent's code."""

import os
import re
from collections.abc import Mapping
from fnmatch import fnmatchcase
from functools import cached_property
from pathlib import Path

from gauntlet import Config, Policy
from gauntlet_sandbox.private_paths import LOCATIONS, paths_in
from gauntlet_sandbox.registries import is_registry_variable, referenced_variables

_JUDGE = re.compile(r"GAUNTLET_JUDGE_\w+")
_PROXY = re.compile(r"(HTTPS?|ALL)_PROXY", re.IGNORECASE)
_LOGIN_IN_URL = re.compile(r"(?<=://)[^/\s]+@")


class Variables:
    """`passed` are globs for the names that the user lets through."""

    def __init__(self, config: Config, passed: list[str]) -> None:
        self._checkout = config.root
        self._is_secret = config.is_secret
        self._passed = passed

    def secrets(self, env: Mapping[str, str]) -> list[str]:
        """Return the names of the user's secrets. What a step has set itself is not among them."""
        return [
            name
            for name, value in env.items()
            if os.environ.get(name) == value
            and self._is_secret(name, value)
            and not self._is_passed(name)
        ]

    def allowed(self, env: Mapping[str, str], policy: Policy) -> dict[str, str]:
        allowed = {name: value for name, value in env.items() if not _JUDGE.fullmatch(name)}
        for name in self.secrets(allowed):
            if name in policy.logins:
                continue
            if policy.installs and (is_registry_variable(name) or name in self._referenced):
                continue
            value = allowed.pop(name)
            # A tool that found another registry than at set-up would install everything again.
            address = _LOGIN_IN_URL.sub("", value)
            if is_registry_variable(name) and not self._is_secret(name, address):
                allowed[name] = address
            elif name in self._referenced:
                # Yarn runs no script if its settings refer to a variable that is not set.
                allowed[name] = ""
        if not policy.network:
            # A proxy's address may hold a login, and would capture requests to the loopback.
            return {name: value for name, value in allowed.items() if not _PROXY.fullmatch(name)}
        return allowed

    def passed_paths(self) -> list[Path]:
        """Passing a variable such as SSH_AUTH_SOCK also opens the path that it names."""
        names = [name for name in os.environ if self._is_passed(name)]
        closed = (n for n in names if n in LOCATIONS or self._is_secret(n, os.environ[n]))
        return [path.resolve() for path in paths_in(closed)]

    def _is_passed(self, name: str) -> bool:
        return any(fnmatchcase(name, pattern) for pattern in self._passed)

    @cached_property
    def _referenced(self) -> set[str]:
        return referenced_variables(self._checkout)
